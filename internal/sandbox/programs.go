package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// ErrNotInstalled is matched by the error of starting a server whose program is
// missing. That error is one line, which says how to get the program.
var ErrNotInstalled = errors.New("not installed")

func notInstalled(product, aptPackages, brewFormula string) error {
	return fmt.Errorf("%s is %w: get it with `sudo apt install %s` or `brew install %s`",
		product, ErrNotInstalled, aptPackages, brewFormula)
}

// FindProgram returns the first of the named programs on PATH, or else in the
// places where packages put servers, which an ordinary user's PATH leaves out.
func FindProgram(names ...string) (string, bool) {
	candidates := append([]string(nil), names...)
	for _, dir := range []string{
		"/usr/sbin", "/usr/libexec", "/usr/local/sbin", "/usr/local/mysql/bin",
		"/opt/homebrew/bin", "/opt/homebrew/opt/*/bin", "/usr/local/opt/*/bin", "/home/linuxbrew/.linuxbrew/opt/*/bin",
	} {
		for _, name := range names {
			matches, _ := filepath.Glob(filepath.Join(dir, name))
			candidates = append(candidates, matches...)
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, true
		}
	}
	return "", false
}

var versionNumber = regexp.MustCompile(`\b\d+\.\d+\.\d+`)

// versionLine returns what a program says of its version, less the program's own path.
func versionLine(ctx context.Context, program string) (string, error) {
	output, err := Run(ctx, Command{Path: program, Args: []string{"--version"}})
	return strings.Replace(output, program, "", 1), err
}
