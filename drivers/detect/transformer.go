package detect

import (
	"cmp"
	"image"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/internal/modelfiles"
)

// transformer is what the Transformers library's files say of a detector.
type transformer struct {
	*modelfiles.Transformers
	names names
}

func readTransformer(model string, files *[]string) (*transformer, error) {
	t, err := modelfiles.ReadTransformers(model, files)
	if err != nil {
		return nil, err
	}
	return &transformer{t, t.Names}, nil
}

// allows reports whether the model's type may be read as a family.
func (t *transformer) allows(f family) bool {
	kind := t.ModelType
	switch {
	case slices.Contains([]string{"detr", "yolos", "table-transformer"}, kind):
		return f == detr
	case strings.HasSuffix(kind, "_detr"), strings.HasPrefix(kind, "rt_detr"), kind == "d_fine":
		return f == detrSigmoid
	}
	return true
}

func (t *transformer) apply(p *profile, freeSides bool) {
	t.Recolour(&p.colours)
	switch size := t.Processor.Size; {
	case !freeSides:
	case size.Width > 0 && size.Height > 0:
		p.size = image.Pt(size.Width, size.Height)
	default:
		p.shortSide, p.longSide = cmp.Or(size.Short, size.Plain, 800), cmp.Or(size.Long, t.Processor.MaxSize, 1333)
	}
}
