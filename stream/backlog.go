package stream

// Backlog is the queue of an edge that drops. The zero value is empty.
type Backlog struct {
	items Queue[Item]
	count int
}

// Len is the number of items of any kind.
func (b *Backlog) Len() int { return b.items.Len() }

// Count is the number of buffers and errors.
func (b *Backlog) Count() int { return b.count }

func droppable(item *Item) bool { return item.Kind == Data || item.Kind == Failed }

// Push adds an item. If that makes more than limit, the oldest gives its place
// to a gap and is returned, for the caller to release.
func (b *Backlog) Push(item *Item, limit int) (dropped Item, ok bool) {
	enqueue(&b.items, item)
	if droppable(item) {
		b.count++
	}
	if b.count <= limit {
		return Item{}, false
	}
	b.count--
	i := 0
	for !droppable(b.items.At(i)) {
		i++
	}
	oldest := b.items.At(i)
	dropped = *oldest
	oldest.Kind, oldest.Count, oldest.Err, oldest.Buffer = Gap, 1, nil, Buffer{}
	if oldest.absorb(&b.items.At(i + 1).Header) { // there is one: the limit is at least 1
		b.items.Remove(i + 1)
	}
	if i > 0 && b.items.At(i-1).absorb(&b.items.At(i).Header) {
		b.items.Remove(i)
	}
	return dropped, true
}

// Pop removes the front item, which must exist.
func (b *Backlog) Pop() Item {
	item := b.items.Pop()
	if droppable(&item) {
		b.count--
	}
	return item
}
