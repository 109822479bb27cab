package report

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	vegetaplot "github.com/tsenart/vegeta/v12/lib/plot"

	"github.com/seckill/seckill/loadtest"
)

// pointsPerSeries keeps the plot of a long run small enough to open.
const pointsPerSeries = 1000

// writeLatencyPlot reports whether any run had results to plot.
func writeLatencyPlot(path string, runs []*loadtest.Result) (plotted bool, err error) {
	plot := vegetaplot.New(vegetaplot.Title("seckill: latency"), vegetaplot.Downsample(pointsPerSeries), vegetaplot.Label(replyKind))
	for _, r := range runs {
		if r.ResultsFile == "" {
			continue
		}
		if err := addResults(plot, r.ResultsFile); err != nil {
			return false, fmt.Errorf("plot %s: %w", r.ResultsFile, err)
		}
		plotted = true
	}
	if !plotted {
		return false, nil
	}
	plot.Close()
	var html bytes.Buffer
	if _, err = plot.WriteTo(&html); err == nil {
		err = os.WriteFile(path, html.Bytes(), 0o666)
	}
	return err == nil, err
}

func addResults(plot *vegetaplot.Plot, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for decode := vegeta.NewDecoder(bufio.NewReader(file)); err == nil; {
		var result vegeta.Result
		if err = decode(&result); err == nil {
			err = plot.Add(&result)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// replyKind keeps "sold out", which Vegeta would call an error, apart from real ones. Vegeta colours by these words.
func replyKind(result *vegeta.Result) string {
	if result.Code == http.StatusConflict {
		return "refused"
	}
	return vegetaplot.ErrorLabeler(result)
}
