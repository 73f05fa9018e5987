package media

// ClassMap says what each part of a frame shows. Its cells are stretched over the whole upright picture.
type ClassMap struct {
	// Width and Height count cells.
	Width, Height int
	// Cells holds their classes, row by row.
	Cells []uint16
	// Names has one for each of the model's classes.
	Names []string
	// Background is the class that stands for nothing in particular, or -1.
	Background int
}

// At returns the class at a place, given as shares of the picture's sides from its top left.
func (m *ClassMap) At(x, y float64) int {
	cell := func(share float64, cells int) int { return min(max(int(share*float64(cells)), 0), cells-1) }
	return int(m.Cells[cell(y, m.Height)*m.Width+cell(x, m.Width)])
}
