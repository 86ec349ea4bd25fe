package cost

// Usage is what AWS counts.
type Usage struct {
	Requests    float64 // through API Gateway
	Invocations float64 // of a function
	Calls       float64 // calls to the table that a function waits for in turn
	Reads       float64 // capacity units, as are the next two
	Writes      float64
	IndexWrites float64
}

// Plus returns the sum.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		u.Requests + v.Requests, u.Invocations + v.Invocations, u.Calls + v.Calls,
		u.Reads + v.Reads, u.Writes + v.Writes, u.IndexWrites + v.IndexWrites,
	}
}

// Minus returns the difference.
func (u Usage) Minus(v Usage) Usage { return u.Plus(v.Times(-1)) }

// Times returns n times as much.
func (u Usage) Times(n float64) Usage {
	return Usage{n * u.Requests, n * u.Invocations, n * u.Calls, n * u.Reads, n * u.Writes, n * u.IndexWrites}
}
