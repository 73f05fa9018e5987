// Package processtest tests a fleet as its users run it: workers and NATS servers are processes, which are killed and paused.
package processtest
