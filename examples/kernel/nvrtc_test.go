package main

import (
	"testing"

	"github.com/frameloom/frameloom/internal/cuda/cudatest"
)

func TestTheKernelCompilesForCUDA(t *testing.T) { cudatest.Compile(t, kernel) }
