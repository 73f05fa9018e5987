// Package docs_test holds the manual to the product: its commands and graphs run, and its links lead somewhere.
package docs_test

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

var (
	fenced   = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	indented = regexp.MustCompile(`(?m)^#   (.*\n)`)
	link     = regexp.MustCompile(`(?:\]\(|(?:src|href)=")([^)"\s]+)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)`)
	unspelt  = regexp.MustCompile(`\]\(.*?\)|[^\pL\pN _-]`)
)

var must = fixture.Must

// read and find take and give paths from the top of the checkout.
func read(t *testing.T, name string) string {
	t.Helper()
	return string(fixture.Read(t, filepath.Join(fixture.Root(), name)))
}

func find(t *testing.T, patterns ...string) (names []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := fs.Glob(os.DirFS(fixture.Root()), pattern)
		if len(found) == 0 {
			t.Fatalf("nothing matches %s (%v)", pattern, err)
		}
		names = append(names, found...)
	}
	return names
}

func pages(t *testing.T) []string    { return find(t, "README.md", "docs/*.md") }
func examples(t *testing.T) []string { return find(t, "examples/*.yaml", "examples/*/*.yaml") }

type block struct{ language, text string }

// blocks returns a page's fenced blocks, or the commands in an example's comment.
func blocks(t *testing.T, name string) (found []block) {
	for _, match := range fenced.FindAllStringSubmatch(read(t, name), -1) {
		found = append(found, block{match[1], match[2]})
	}
	if strings.HasSuffix(name, ".yaml") {
		found = []block{{language: "sh"}}
		for _, match := range indented.FindAllStringSubmatch(read(t, name), -1) {
			found[0].text += match[1]
		}
	}
	return found
}

// commands returns the lines of a shell's block, less what a console shows of their output.
func (b block) commands() (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", "")) {
		line, typed := strings.CutPrefix(strings.TrimSpace(line), "$ ")
		line, _, _ = strings.Cut(" "+line, " # ")
		if line = strings.TrimSpace(line); line != "" && (typed || b.language != "console") {
			lines = append(lines, line)
		}
	}
	return lines
}

func prose(t *testing.T, name string) string { return fenced.ReplaceAllString(read(t, name), "") }

// anchors returns those that GitHub gives a page's headings.
func anchors(t *testing.T, name string) (found []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, name), -1) {
		found = append(found, strings.ReplaceAll(unspelt.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := filepath.Join(filepath.Dir(page), cmp.Or(file, filepath.Base(page)))
			if _, err := os.Stat(filepath.Join(fixture.Root(), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, match[1])
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, but the headings there are %v", page, match[1], anchors(t, target))
			}
		}
	}
}

func TestTheManualShowsTheUnitThatNewWrites(t *testing.T) {
	all := blocks(t, "docs/flowunits.md")
	shown := all[slices.IndexFunc(all, func(b block) bool { return b.language == "go" })]
	if !strings.HasSuffix(read(t, "cmd/newtemplate/keeptall.go.tmpl"), shown.text) {
		t.Error("docs/flowunits.md differs from the template")
	}
}
