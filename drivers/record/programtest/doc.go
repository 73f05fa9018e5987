// Package programtest tests recordings as the whole program makes them: its examples, a kill, and a browser that plays the clip.
package programtest
