package sink

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// liveMark is in the name of a live stream's part. Any other part falls short of a whole, and must never be published.
const liveMark = ".live" + partMark

// salvage publishes the parts of live streams that nobody is writing.
func (f *folder) salvage() {
	entries, _ := os.ReadDir(f.path) // it need not exist yet
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), "Z"+liveMark+f.ending); ok && entry.Type().IsRegular() {
			part := filepath.Join(f.path, entry.Name())
			if err := f.salvagePart(part, f.final(name+"Z")); err != nil && !errors.Is(err, fs.ErrNotExist) {
				f.node.Log.Warn(fmt.Sprintf("%s, which an earlier run left, stays as it is: %v", part, err))
			}
		}
	}
}

func (f *folder) salvagePart(part, final string) error {
	file, err := os.OpenFile(part, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if free := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil; !free || moved(file) {
		return nil
	}
	if f.isCut != nil {
		(&output{File: file, isCut: f.isCut}).mend()
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if published, err := os.Stat(final); info.Size() == 0 || err == nil && os.SameFile(info, published) {
		return os.Remove(part)
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return renameUnlessTaken(part, final)
}
