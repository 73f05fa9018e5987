package jobs

import "time"

// AckWait is short, so that tests can outlast it. The workers are this same program.
const AckWait = 3 * time.Second

// A loaded machine would starve children that are nice.
func init() { ackWait, niceness = AckWait, 0 }
