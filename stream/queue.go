package stream

// Queue is a first-in, first-out ring that allocates only to grow. The zero value is empty.
type Queue[T any] struct {
	ring       []T // its length is a power of two
	head, size int
}

// Len is the number of values that wait.
func (q *Queue[T]) Len() int { return q.size }

// At points at the value i places from the front, until the next Push or Pop.
func (q *Queue[T]) At(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// Push adds a value at the back.
func (q *Queue[T]) Push(value T) { *q.Append() = value }

// Append adds a zero value at the back, and points at it.
func (q *Queue[T]) Append() *T {
	if q.size == len(q.ring) {
		q.grow()
	}
	q.size++
	return q.At(q.size - 1)
}

func (q *Queue[T]) grow() {
	grown := make([]T, max(2, 2*q.size))
	n := copy(grown, q.ring[q.head:])
	copy(grown[n:], q.ring[:q.head])
	q.ring, q.head = grown, 0
}

// Pop removes the value at the front, which must exist.
func (q *Queue[T]) Pop() T {
	value := *q.At(0)
	q.Drop()
	return value
}

// Drop is Pop without the value.
func (q *Queue[T]) Drop() {
	*q.At(0) = *new(T)
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.size--
}

// Remove takes out the value i places from the front, in a time that grows with i.
func (q *Queue[T]) Remove(i int) {
	for ; i > 0; i-- {
		*q.At(i) = *q.At(i - 1)
	}
	q.Drop()
}
