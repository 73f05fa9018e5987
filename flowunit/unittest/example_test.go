package unittest_test

import (
	"errors"
	"fmt"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/flowunit/unittest"
)

type divide struct {
	In  flowunit.In[int]
	Out flowunit.Out[int]
	By  int `option:"by" default:"2" min:"1" help:"The divisor."`
}

func (u *divide) Process(item flowunit.Item) error {
	switch n := u.In.Get(item); {
	case n < 0:
		return errors.New("it is negative")
	case n%u.By != 0:
		item.Skip()
	default:
		u.Out.Put(item, n/u.By)
	}
	return nil
}

func init() { flowunit.Register[divide](flowunit.Spec{Name: "divide"}) }

func Example() {
	t := &fakeTest{} // in a test, its *testing.T
	defer t.end()

	got := unittest.Named(t, "divide").With("by", 3).Run(unittest.In("in", 9, 10, -3, 12))
	out := unittest.Out[int](got, "out")
	fmt.Println(out.Values, out.Skips, out.Failed, errors.Unwrap(got.Errors[0]))
	// Output: [3 4] [1] [2] it is negative
}
