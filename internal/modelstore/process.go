package modelstore

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// urlSecrets matches the credentials of a proxy or a conda mirror.
var urlSecrets = regexp.MustCompile(`://[^/\s]*@`)

// command is interrupted when ctx ends, and killed if it lingers.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// runLogged runs cmd in silence. If it fails, the error holds its last line and logPath the rest.
func runLogged(cmd *exec.Cmd, logPath string) error {
	output, err := cmd.CombinedOutput()
	if err == nil {
		_ = os.Remove(logPath)
		return nil
	}
	text := strings.TrimSpace(urlSecrets.ReplaceAllString(string(output), "://"))
	if text == "" {
		return err
	}
	last := strings.TrimSpace(text[strings.LastIndexAny(text, "\r\n")+1:])
	if os.WriteFile(logPath, []byte(text+"\n"), 0o600) != nil {
		return fmt.Errorf("%.300s (%w)", last, err)
	}
	return fmt.Errorf("%.300s (%w; see %s)", last, err, logPath)
}
