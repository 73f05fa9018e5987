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
func (q *Queue[T]) Push(value T) {
	if q.size == len(q.ring) {
		grown := make([]T, max(4, 2*q.size))
		n := copy(grown, q.ring[q.head:])
		copy(grown[n:], q.ring[:q.head])
		q.ring, q.head = grown, 0
	}
	*q.At(q.size) = value
	q.size++
}

// Pop removes the value at the front, which must exist.
func (q *Queue[T]) Pop() T {
	front := q.At(0)
	value := *front
	*front = *new(T)
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.size--
	return value
}
