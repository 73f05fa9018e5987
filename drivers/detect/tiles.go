package detect

import (
	"fmt"
	"image"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[tiles](flowunit.Spec{
		Name: "tiles", Kind: flowunit.Expand, Concurrent: true, Devices: []device.Kind{device.CPU, kindCUDA, kindOpenCL},
		Help: "Gives the whole frame and then overlapping views of it, as a sub-stream that stitch can collapse. No pixel is copied. " +
			"The grid is auto by default, which alone reads the model, for its input size.",
	})
}

// TileOptions say how a frame is divided.
type TileOptions struct {
	Tiles     string  `option:"tiles" help:"Also look at overlapping tiles, for small objects: columns by rows, such as 3x2, or auto for tiles of about the model's input size."`
	MostTiles int     `option:"most_tiles" default:"16" min:"1" max:"256" help:"With tiles auto: tiles grow until there are no more than this many."`
	Overlap   float64 `option:"overlap" default:"0.2" min:"0.05" max:"0.5" help:"With tiles: the share of a tile's side that its neighbour covers too."`
}

const longestGrid = 16

var gridForm = regexp.MustCompile(`^(\d{1,9})\s*[x×]\s*(\d{1,9})$`)

// grid returns the columns and rows, which are zero unless they are given.
func (o *TileOptions) grid() (grid image.Point, err error) {
	text := strings.ToLower(strings.TrimSpace(o.Tiles))
	if text == "" || text == "auto" {
		return grid, nil
	}
	if found := gridForm.FindStringSubmatch(text); found != nil {
		grid.X, _ = strconv.Atoi(found[1]) // the form has made sure
		grid.Y, _ = strconv.Atoi(found[2])
	}
	if !grid.In(image.Rect(1, 1, longestGrid+1, longestGrid+1)) {
		return grid, fmt.Errorf("option tiles: %.40q is neither auto nor columns by rows, such as 3x2, each from 1 to %d", o.Tiles, longestGrid)
	}
	return grid, nil
}

type tiles struct {
	Frames flowunit.In[*media.Frame]
	Views  flowunit.Out[*media.Frame] `port:"frames"`
	TileOptions
	ModelOptions

	given image.Point // the grid, or else
	input image.Point // the model's size
}

func (u *tiles) Validate() (err error) {
	if u.given, err = u.grid(); err != nil {
		return err
	}
	return u.ModelOptions.Validate()
}

func (u *tiles) Open(node *flowunit.Node) error {
	if u.given != (image.Point{}) {
		return nil
	}
	d, err := shareDetector(node, u.ModelOptions)
	if err != nil {
		return err
	}
	if u.input = d.profile.size; d.profile.shortSide > 0 {
		u.input = image.Pt(d.profile.shortSide, d.profile.shortSide)
	}
	return nil
}

// tiling is what tiles tells stitch: the area of each part in the upright picture. The first is all of it.
type tiling []image.Rectangle

func (u *tiles) Process(item flowunit.Item) error {
	frame, grid := u.Frames.Get(item), u.given
	if grid == (image.Point{}) {
		grid = u.fit(image.Pt(frame.Upright()))
	}
	if frame.Orientation.Transpose {
		grid = image.Pt(grid.Y, grid.X)
	}
	areas := []image.Rectangle{image.Rect(0, 0, frame.Width, frame.Height)}
	columns := spans(frame.Width, grid.X, u.Overlap, 1<<frame.Format.ShiftX)
	for _, row := range spans(frame.Height, grid.Y, u.Overlap, 1<<frame.Format.ShiftY) {
		for _, column := range columns {
			if area := image.Rect(column[0], row[0], column[1], row[1]); area != areas[0] {
				areas = append(areas, area)
			}
		}
	}
	views, ready, err := tensor.Crops(frame, areas, u.Frames.Keep(item).Release)
	for i, view := range views {
		u.Views.PutWhen(item, view, ready)
		areas[i] = uprightArea(frame, areas[i])
	}
	item.SetWhole(tiling(areas))
	return err
}

// fit returns the grid whose tiles come nearest to the model's input, or to the least multiple of it that makes few enough.
func (u *tiles) fit(picture image.Point) image.Point {
	for scale := 1.0; ; scale *= 1.05 {
		count := func(length, tile int) int {
			return max(1, int(math.Round((float64(length)/(scale*float64(tile))-u.Overlap)/(1-u.Overlap))))
		}
		if grid := image.Pt(count(picture.X, u.input.X), count(picture.Y, u.input.Y)); grid.X*grid.Y <= u.MostTiles {
			return grid
		}
	}
}

// spans covers a length with n spans of one size, or fewer if it is tiny. Each starts at
// a multiple of block, so that a view has its own chroma samples and needs no copy.
func spans(length, n int, overlap float64, block int) (list [][2]int) {
	const shortest = 16
	n = max(1, min(n, length/shortest))
	size := int(math.Ceil(float64(length) / (float64(n) - float64(n-1)*overlap)))
	last := max(0, length-size) / block * block
	for i := range n {
		start := last * i / max(1, n-1) / block * block
		list = append(list, [2]int{start, start + length - last})
	}
	return list
}

// uprightArea returns where some stored pixels lie in the upright picture.
func uprightArea(frame *media.Frame, area image.Rectangle) image.Rectangle {
	if frame.Orientation.FlipX {
		area.Min.X, area.Max.X = frame.Width-area.Max.X, frame.Width-area.Min.X
	}
	if frame.Orientation.FlipY {
		area.Min.Y, area.Max.Y = frame.Height-area.Max.Y, frame.Height-area.Min.Y
	}
	if frame.Orientation.Transpose {
		area = image.Rect(area.Min.Y, area.Min.X, area.Max.Y, area.Max.X)
	}
	return area
}
