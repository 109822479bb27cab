package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`) // no colon, so no URL
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func prose(path string) (string, error) {
	text, err := os.ReadFile(path)
	return codeBlock.ReplaceAllString(string(text), ""), err
}

func anchors(text string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsLinked(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md") // fails only for a bad pattern
	linked := map[string]bool{}
	for _, page := range append(pages, "../README.md") {
		text, err := prose(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := filepath.FromSlash(page), match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
				linked[target] = true
			}
			found, _ := prose(target) // a folder has none
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(found), anchor) {
				t.Errorf("%s: %s leads nowhere: %v", page, match[0], err)
			}
		}
	}
	for _, page := range pages {
		if !linked[page] {
			t.Errorf("no page links to %s", page)
		}
	}
}
