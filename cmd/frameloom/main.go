// Command frameloom runs video analytics graphs.
package main

import (
	"os"

	"github.com/frameloom/frameloom/cmd"
	_ "github.com/frameloom/frameloom/drivers"
)

func main() { os.Exit(cmd.Main(os.Args[1:])) }
