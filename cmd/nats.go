package cmd

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom/internal/natsconn"
)

// addNATSFlags adds the flags that say how to reach a fleet's servers. A password or a token comes
// from the environment alone, since other users can see a command line.
func addNATSFlags(flags *pflag.FlagSet, config *natsconn.Config) {
	config.Password, config.Token = os.Getenv("FRAMELOOM_NATS_PASSWORD"), os.Getenv("FRAMELOOM_NATS_TOKEN")
	flags.StringVar(&config.URL, "nats", "", "the `URLs` of a fleet's NATS servers, parted by commas; a token comes from FRAMELOOM_NATS_TOKEN")
	flags.StringVar(&config.Username, "nats-user", "", "the `name` to log in to NATS with; the password comes from FRAMELOOM_NATS_PASSWORD")
	flags.StringVar(&config.Creds, "nats-creds", "", "a NATS credentials `file`, with a JWT and a seed")
	flags.StringVar(&config.NKey, "nats-nkey", "", "a `file` with the seed of an NKey")
	flags.StringVar(&config.Trust, "nats-trust", "", "demand TLS, from servers signed by the authority in this PEM `file`")
	flags.StringVar(&config.Cert, "nats-cert", "", "a client certificate for NATS, a PEM `file`")
	flags.StringVar(&config.Key, "nats-key", "", "that certificate's key, a PEM `file`")
}

// checkNATSFlags refuses flags that would be passed over, for a command that can do without NATS.
func checkNATSFlags(flags *pflag.FlagSet, config natsconn.Config) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if config.URL == "" && strings.HasPrefix(flag.Name, "nats") {
			err = errors.New("give the servers' URLs with --nats")
		}
	})
	return err
}
