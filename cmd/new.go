package cmd

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/patherr"
)

// The files end in .tmpl so that go takes them for neither a package nor a module.
//
//go:embed newtemplate/*.tmpl
var newTemplates embed.FS

func (a *app) newCommand() *cobra.Command {
	var checkoutDir string
	command := &cobra.Command{
		Use:     "new DIR",
		Short:   "Start a Go module with a unit of your own, its test, a graph and a main",
		Example: "  frameloom new door-counter && cd door-counter && make test build",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("give one folder, which is new or empty")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			dir := filepath.Clean(args[0])
			if err := checkEmpty(dir); err != nil {
				return flowunit.Invalid(err)
			}
			from, err := findCheckout(checkoutDir)
			if err != nil {
				return flowunit.Invalid(err)
			}
			files, err := moduleFiles(dir, from)
			if err != nil {
				return err
			}
			if err := writeAllOrNone(dir, files); err != nil {
				return fmt.Errorf("writing %s: %w", dir, patherr.Cause(err))
			}
			a.log.Info(fmt.Sprintf("wrote %s; run `make test build` there", dir))
			return nil
		},
	}
	command.Flags().StringVar(&checkoutDir, "checkout", "", "the `folder` of Frameloom's source (default: the one that built this program)")
	return command
}

func checkEmpty(dir string) error {
	switch entries, err := os.ReadDir(dir); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", dir, patherr.Cause(err))
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty; give a new or empty folder", dir)
	}
	return nil
}

// moduleFiles returns the content of a new module's files, by name.
func moduleFiles(dir string, from *checkout) (map[string][]byte, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// The Makefile holds a template of go's own, in the usual braces.
	templates, err := template.New("").Delims("[[", "]]").ParseFS(newTemplates, "newtemplate/*")
	if err != nil {
		return nil, err
	}
	values := map[string]string{
		"Module":       moduleName(filepath.Base(dir)),
		"Checkout":     from.dir,
		"Requirements": from.requirements,
		"Native":       strings.NewReplacer("$", "$$", "#", `\#`).Replace(from.native),
	}
	files := map[string][]byte{"go.sum": from.sums}
	for _, each := range templates.Templates() {
		var text bytes.Buffer
		if err := each.Execute(&text, values); err != nil {
			return nil, err
		}
		files[strings.TrimSuffix(each.Name(), ".tmpl")] = text.Bytes()
	}
	return files, nil
}

// moduleName keeps what go allows of a folder's name. The prefix stays clear of names that go reserves, such as fmt, all and aux.
func moduleName(folder string) string {
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(folder), -1)
	return "frameloom-" + strings.TrimPrefix(cmp.Or(strings.Join(words, "-"), "units"), "frameloom-")
}

// writeAllOrNone replaces no file and, if it fails, removes the files and folders that it made.
// It writes in place, since a folder that is renamed over would strand a shell that is in it.
func writeAllOrNone(dir string, files map[string][]byte) (err error) {
	var made []string
	defer func() {
		if err != nil {
			for _, path := range slices.Backward(made) {
				_ = os.Remove(path) // the first error is the one to tell
			}
		}
	}()
	for _, folder := range missingFolders(dir) {
		if err := os.Mkdir(folder, 0o777); err != nil {
			return err
		}
		made = append(made, folder)
	}
	for name, content := range files {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		made = append(made, file.Name())
		_, err = file.Write(content)
		if err := cmp.Or(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// missingFolders returns those of dir and its parents that do not exist, outermost first.
func missingFolders(dir string) []string {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return nil
	}
	return append(missingFolders(filepath.Dir(dir)), dir)
}
