package sink

import (
	"bytes"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[csv](lineSpec("csv",
		"Writes a table with a header, and a row for each object or for each event. With cameras or a service, one file is added to."))
}

const (
	frameColumns  = "source,frame,pts,time,"
	objectColumns = "track,label,class,score,left,top,width,height,attributes"
	objectsHeader = frameColumns + "part," + objectColumns
	eventsHeader  = frameColumns + "id,kind,rule,direction,duration,snapshot,clip," + objectColumns
)

type csv struct {
	Results flowunit.In[media.Result] `live:"drop,1000"`
	lineSink
}

var (
	quotedCell = regexp.MustCompile(`"[^"]*"`)
	// rowStart finds a source, a frame and a pts, and then the id that only an event has.
	rowStart = regexp.MustCompile(`^[^,]*,\d+,-?[\d.]+,(?:[^,]*,([^,]*[^,\d]))?`)
)

func (u *csv) Open(node *flowunit.Node) error {
	u.open(node, ".csv", isCutRow)
	return nil
}

// Plan refuses to add to someone else's table.
func (u *csv) Plan(plan flowunit.Plan) ([]*stream.Stream, error) {
	have, err := u.lineSink.Plan(plan)
	if info, missing := os.Stat(u.target.path); err != nil || !u.target.appends || u.Path == stdout || missing != nil || !info.Mode().IsRegular() {
		return have, err
	}
	file, err := os.Open(u.target.path)
	if err == nil {
		defer file.Close()
		_, err = hasHeader(file, objectsHeader, eventsHeader)
	}
	return nil, cannotWrite(u.target.path, err)
}

func isCutRow(line []byte) bool {
	if text := string(line); text != objectsHeader && text != eventsHeader && (strings.HasPrefix(objectsHeader, text) || strings.HasPrefix(eventsHeader, text)) {
		return true
	}
	line = quotedCell.ReplaceAll(line, nil)
	header, start := objectsHeader, rowStart.FindSubmatch(line)
	if start != nil && start[1] != nil {
		header = eventsHeader
	}
	// An open quote would swallow the rows that follow.
	return start != nil && (bytes.Count(line, []byte(",")) < strings.Count(header, ",") || bytes.Contains(line, []byte(`"`)))
}

func (u *csv) Start(st *stream.Stream) (flowunit.Processor, error) {
	return u.start(st, func(b []byte, item flowunit.Item) ([]byte, string) {
		if events, ok := u.Results.Get(item).(*media.Events); ok {
			return eventRows(b, events.List), eventsHeader
		}
		return objectRows(b, item, u.Results.Get(item).(*media.Objects).List), objectsHeader
	}), nil
}

func objectRows(r row, item flowunit.Item, list []media.Object) row {
	var arrived time.Time
	if item.Source().Live {
		arrived = item.Arrived()
	}
	stamp := item.Stamp()
	for i := range list {
		r = r.frame(item.Source().Name, stamp.Frame, stamp.Time, arrived)
		r = r.wholeIf(item.Lineage().Stream.Depth > 0, int64(stamp.Part)).object(&list[i]).end()
	}
	return r
}

func eventRows(r row, list []media.Event) row {
	for _, e := range list {
		r = r.frame(e.Source, e.Frame, e.PTS, e.Time).text(e.ID).text(e.Kind).text(e.Rule).text(e.Direction)
		r = r.number(e.Duration.Seconds(), 1e3).text(e.Snapshot).text(e.Clip).object(e.Object).end()
	}
	return r
}

// row is text that cells are added to, each with a comma after it.
type row []byte

// end turns the last comma into a line end.
func (r row) end() row { return append(r[:len(r)-1], '\n') }

func (r row) whole(n int64) row { return append(strconv.AppendInt(r, n, 10), ',') }

func (r row) wholeIf(present bool, n int64) row {
	if !present {
		return append(r, ',')
	}
	return r.whole(n)
}

// number rounds to the nearest 1/steps.
func (r row) number(value, steps float64) row {
	if !math.IsNaN(value) && !math.IsInf(value, 0) {
		r = strconv.AppendFloat(r, math.Round(value*steps)/steps, 'f', -1, 64)
	}
	return append(r, ',')
}

// text puts an apostrophe before what a spreadsheet would run as a formula. Some also part cells at semicolons and tabs.
func (r row) text(text string) row {
	if first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, unicode.IsSpace)); strings.ContainsRune("=+-@＝＋－＠", first) {
		text = "'" + text
	}
	if strings.ContainsAny(text, "\",;\t\r\n") {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(append(r, text...), ',')
}

func (r row) frame(source string, frame int64, pts time.Duration, arrived time.Time) row {
	r = r.text(source).whole(frame).number(pts.Seconds(), 1e6)
	if !arrived.IsZero() {
		r = arrived.UTC().AppendFormat(r, "2006-01-02T15:04:05.000Z")
	}
	return append(r, ',')
}

func (r row) box(b media.Box) row {
	for _, value := range [...]float32{b.Left, b.Top, b.Width, b.Height} {
		r = r.number(float64(value), 100)
	}
	return r
}

func (r row) object(o *media.Object) row {
	if o == nil {
		return append(r, strings.Repeat(",", strings.Count(objectColumns, ",")+1)...)
	}
	attributes := make([]string, len(o.Attributes))
	for i, a := range o.Attributes {
		attributes[i] = a.Name + ": " + a.Label
	}
	r = r.wholeIf(o.Track != 0, o.Track).text(o.Label).whole(int64(o.Class)).number(float64(o.Score), 1e3)
	return r.box(o.Box).text(strings.Join(attributes, " | "))
}
