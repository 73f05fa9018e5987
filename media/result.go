package media

// Result is a frame's [Objects] or its [Events], for an input that takes either.
type Result interface{ isResult() }

func (*Objects) isResult() {}
func (*Events) isResult()  {}
