package live_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

const patience = 2 * time.Minute

// A tab is a page in a headless Chromium of its own.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, url string) tab {
	program, found := sandbox.FindProgram("chromium", "chromium-browser", "google-chrome")
	if !found {
		t.Skip("Chromium is not installed")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 720),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it will not start as root otherwise
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")) // a room with no network
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	opened := tab{t, ctx}
	opened.do(chromedp.Navigate(url))
	return opened
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p tab) keys(keys ...string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// until waits for a JavaScript condition.
func (p tab) until(condition string) {
	p.t.Helper()
	if _, err := chromedp.Run(p.ctx, chromedp.Poll[bool](condition, chromedp.WithPollingMutation(), chromedp.WithPollingTimeout(patience))); err != nil {
		text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		p.t.Fatalf("waiting for %s: %v. The page says:\n%s", condition, err, text)
	}
}

// shows waits until an element's text matches a regular expression.
func (p tab) shows(selector, pattern string) {
	p.t.Helper()
	p.until(fmt.Sprintf("/%s/s.test(document.querySelector(%q)?.textContent)", pattern, selector))
}

func (p tab) enabled(id string) {
	p.t.Helper()
	p.until(fmt.Sprintf("document.getElementById(%q).ariaDisabled === 'false'", id))
}

// start fills in the form and sends it, with nothing but keys. Tabbing into a field selects what it holds.
func (p tab) start(lock, fence, stock, buyers, pace, name string) {
	p.t.Helper()
	p.enabled("start")
	p.do(chromedp.Focus("select[name=lock]"))
	p.keys(lock, kb.Tab, fence, kb.Tab, "2", kb.Tab, stock, kb.Tab, buyers, kb.Tab, pace, kb.Tab, name, kb.Enter)
}

const (
	// These choose a lock, leave or flip the fence, and leave or raise the pace.
	noLock, redisLock = kb.Home, kb.Home + kb.ArrowDown + kb.ArrowDown
	leave, flip       = "", " "
	flatOut           = kb.End
)

func TestAPresenterComparesTwoSalesByKeyboard(t *testing.T) {
	t.Parallel()
	presenter := open(t, serve(t, sandboxtest.Binary(t)))
	presenter.start(noLock, leave, "40", "160", leave, "<img src=x> & fk")
	presenter.shows("#status", `OVERSOLD by \d+`)
	presenter.shows("#story", `order-\d read \d+ and wrote \d+`)

	presenter.start(redisLock, flip, "40", "160", leave, "cured")
	presenter.shows("#runs article:nth-child(2)", `cured: Redis.*fence.*40 sold of 40.*exact.*miniredis`)
	presenter.do(chromedp.Reload(), chromedp.EmulateViewport(360, 740))
	presenter.shows("#runs article:first-child", `1\. <img src=x> & fk: No lock.*OVERSOLD`)
	presenter.until("document.images.length === 0 && document.documentElement.scrollWidth <= 360")

	presenter.do(chromedp.Focus("#clear"))
	presenter.keys(kb.Enter)
	presenter.until("document.getElementById('compare').hidden")
}

// It is not parallel, since its sale takes all the processor that there is.
func TestTheHolderIsFrozenAndKilledFromThePage(t *testing.T) {
	url := serve(t, sandboxtest.Binary(t))
	presenter := open(t, url)
	// Far longer than this test. Flat out, buyers wait for their replies: at a fixed pace they would swamp a slow machine.
	presenter.start(redisLock, flip, "100000", "100000", flatOut, "")
	presenter.shows("#holder", `order-\d holds the lock`)
	if _, reply := call(t, url+"/live/start", `{"lock":"none","instances":1,"stock":1,"buyers":1}`); !strings.Contains(reply, "a sale is running") {
		t.Errorf("a second sale at once: %s", reply)
	}

	if sandbox.CanFreeze {
		presenter.enabled("freeze")
		presenter.keys("f")
		presenter.shows("#lock", `A frozen order-\d holds the lock\s*[1-9]\d* waiting`)
		presenter.shows("#story", `order-\d has read the stock, and is frozen`)
		presenter.shows("#story", `order-\d was frozen past its lease`)
		presenter.shows("#instances", `\d+ fenced`)
	}
	presenter.enabled("kill")
	presenter.do(chromedp.Click("#kill"))
	presenter.shows("#story", `order-\d was killed`)
	presenter.keys("s")
	presenter.shows("#status", "Stopped")
	presenter.enabled("start")
}

func TestAnotherSiteCannotStartASaleReadTheStateOrFrameThePage(t *testing.T) {
	t.Parallel()
	url := serve(t, missingBinary(t))
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><body><iframe src="%[1]s"></iframe><script>
			onload = async () => {
				const body = JSON.stringify({lock: "none", instances: 1, stock: 1, buyers: 1});
				await fetch("%[1]s/live/start", {method: "POST", mode: "no-cors", body}).catch(() => {});
				const read = await fetch("%[1]s/live/state").then(() => "read", () => "refused");
				document.body.append(Object.assign(document.createElement("output"), {textContent: read}));
			};
		</script>`, url)
	}))
	defer other.Close()
	visitor := open(t, other.URL)
	visitor.shows("output", "refused")
	if _, state := call(t, url+"/live/state", ""); strings.Contains(state, `"current"`) {
		t.Errorf("the other site started a sale: %s", state)
	}
	frames, err := chromedp.Call(visitor.ctx, page.GetFrameTree, cdp.Empty{})
	if err != nil || frames.FrameTree.ChildFrames[0].Frame.UnreachableURL == "" {
		t.Errorf("the other site framed the page, or: %v", err)
	}
}
