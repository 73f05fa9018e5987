package cmd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/viper"

	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/internal/textfile"
)

// settingNames can come from the environment or the settings file. Outputs and
// overwriting cannot: what a command destroys is always on its own line. So events takes only URLs there.
var settingNames = []string{
	"model", "labels", "conf", "classes", "fps", "device", "device_memory", "engine", "exact", "workers", "metrics", "quiet", "verbose",
	"cache", "model_mirror", "log_format", "username", "password", "transport", "trust",
	"every", "motion", "tiles", "track", "line", "zone", "condition", "events", "format", "quota", "blur", "rtsp", "rtsp_username", "rtsp_password",
	"listen", "data", "files", "hosts", "max_cameras", "token_file", "tls_cert", "tls_key", "stop_timeout",
	"nats", "nats_user", "nats_creds", "nats_nkey", "nats_trust", "nats_cert", "nats_key", "name", "capacity", "jobs", "job_allow",
}

// withCommas are the lists whose items may hold commas.
var withCommas = []string{"line", "zone", "condition", "events"}

// Packages read these from the environment themselves, for programs that embed them.
var passedOn = []string{"model", "cache", "model_mirror"}

// applySettings fills the flags that were not given: from FRAMELOOM_* variables, else from the settings file.
func applySettings(command *cobra.Command, path string) error {
	file, path, err := readSettings(path)
	if err != nil {
		return err
	}
	for _, name := range settingNames {
		variable := "FRAMELOOM_" + strings.ToUpper(name)
		value, origin := os.Getenv(variable), variable
		if value == "" && file.IsSet(name) {
			value, origin = fromFile(file, name, filepath.Dir(path)), path
		}
		if value == "" {
			continue
		}
		flag := command.Flags().Lookup(strings.ReplaceAll(name, "_", "-"))
		if slices.Contains(passedOn, name) {
			err = os.Setenv(variable, value)
		} else if flag != nil && !flag.Changed {
			err = flag.Value.Set(value)
		}
		if err != nil {
			return fmt.Errorf("%s: %s takes a %s, not %q", origin, name, flag.Value.Type(), value)
		}
	}
	return nil
}

func readSettings(given string) (*viper.Viper, string, error) {
	file := viper.New()
	path := cmp.Or(given, os.Getenv("FRAMELOOM_SETTINGS"))
	optional := path == ""
	if optional {
		dir, err := os.UserConfigDir()
		if err != nil {
			return file, "", nil //nolint:nilerr // with no home, there is no default file
		}
		path = filepath.Join(dir, "frameloom", "settings.yaml")
	}
	text, err := textfile.Read(path, graphs.MaxFileSize)
	if optional && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
		return file, "", nil
	} else if err != nil {
		return nil, "", fmt.Errorf("settings %w", err)
	}
	file.SetConfigType("yaml")
	if err := file.ReadConfig(bytes.NewReader(text)); err != nil {
		return nil, "", fmt.Errorf("%s: %s", path, strings.Join(strings.Fields(errors.Unwrap(err).Error()), " "))
	}
	for _, key := range slices.Sorted(slices.Values(file.AllKeys())) {
		if !slices.Contains(settingNames, key) {
			return nil, "", fmt.Errorf("%s: unknown setting %q%s", path, key, suggest.Hint(key, settingNames))
		}
	}
	return file, path, nil
}

// fromFile returns a setting as it would be typed for its flag. Relative paths start at dir.
func fromFile(file *viper.Viper, name, dir string) string {
	values, separator := []string{file.GetString(name)}, ","
	if _, list := file.Get(name).([]any); list {
		values = file.GetStringSlice(name)
	} else if name == "job_allow" {
		values = strings.Split(values[0], ",")
	}
	if slices.Contains(withCommas, name) {
		separator = "\n"
	}
	for i, value := range values {
		values[i] = locateSetting(name, value, dir)
	}
	return strings.Join(values, separator)
}

func locateSetting(name, value, dir string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(value, "~/") {
		value = home + value[1:]
	}
	switch name {
	case "model", "job_allow":
		return inference.Ref(value).Locate(dir)
	case "labels", "cache", "trust", "data", "files", "token_file", "tls_cert", "tls_key", "nats_creds", "nats_nkey", "nats_trust", "nats_cert", "nats_key":
		return flowunit.Path(value).Locate(dir)
	default:
		return value
	}
}
