package report

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/phrase"
)

// The colours, which report.css repeats for the legends.
const (
	green = 0x0b7a53
	red   = 0xc8281e
	blue  = 0x2563c9
	amber = 0xc77700
	ink   = 0x17202b
	grey  = 0x5c6775
	rule  = 0xe4e8ed
)

func solid(rgb uint32) color.NRGBA { return tint(rgb, 0xff) }

func tint(rgb uint32, alpha uint8) color.NRGBA {
	return color.NRGBA{R: uint8(rgb >> 16), G: uint8(rgb >> 8), B: uint8(rgb), A: alpha}
}

// scales are the largest values among runs that are to be compared.
type scales struct{ units, perSecond, milliseconds float64 }

func (s *scales) cover(r *loadtest.Result) {
	for _, sample := range r.Series {
		s.units = max(s.units, float64(sample.Sold), float64(sample.Stock))
		for _, kind := range replyKinds() {
			s.perSecond, s.milliseconds = max(s.perSecond, kind.of(sample).PerSecond), max(s.milliseconds, kind.of(sample).P99)
		}
	}
}

type replyKind struct {
	colour uint32
	of     func(loadtest.Sample) loadtest.Stats
}

func replyKinds() []replyKind {
	return []replyKind{
		{blue, func(s loadtest.Sample) loadtest.Stats { return s.Refused }},
		{red, func(s loadtest.Sample) loadtest.Stats { return s.Failed }},
		{green, func(s loadtest.Sample) loadtest.Stats { return s.Committed }},
	}
}

// SalesChart draws the units sold against the stock, with what was oversold filled in red.
func (r *run) SalesChart() (template.HTML, error) {
	sold, stock := plotter.XYs{{}}, plotter.XYs{{Y: float64(r.Stock)}}
	for _, sample := range r.Series {
		sold = append(sold, plotter.XY{X: sample.Seconds, Y: float64(sample.Sold)})
		stock = append(stock, plotter.XY{X: sample.Seconds, Y: float64(sample.Stock)})
	}
	excess := make(plotter.XYs, 2*len(sold)) // out along the higher of the two, and back along the stock
	for i := range sold {
		excess[i], excess[len(excess)-1-i] = plotter.XY{X: sold[i].X, Y: max(sold[i].Y, stock[i].Y)}, stock[i]
	}
	colour := uint32(red)
	if r.Good {
		colour = green
	}
	return r.chart(r.scenario.scales.units, area(excess, tint(red, 0x38)), line(stock, ink, 1.2, 4, 3), line(sold, colour, 2.5))
}

// ThroughputChart draws the replies a second of each kind.
func (r *run) ThroughputChart() (template.HTML, error) {
	var lines []plot.Plotter
	for _, kind := range replyKinds() {
		var points plotter.XYs
		seen := false
		for _, sample := range r.Series {
			points = append(points, plotter.XY{X: sample.Seconds, Y: kind.of(sample).PerSecond})
			seen = seen || kind.of(sample).Count > 0
		}
		if seen {
			lines = append(lines, line(points, kind.colour, 1.5))
		}
	}
	return r.chart(r.scenario.scales.perSecond, lines...)
}

// LatencyChart draws the p99 of each kind of reply as dots, since many slices have none of that kind.
func (r *run) LatencyChart() (template.HTML, error) {
	var dots []plot.Plotter
	for _, kind := range replyKinds() {
		scatter := &plotter.Scatter{Color: solid(kind.colour), Radius: 1.8, Shape: draw.CircleGlyph{}}
		for _, sample := range r.Series {
			if stats := kind.of(sample); stats.Count > 0 {
				scatter.XYs = append(scatter.XYs, plotter.XY{X: sample.Seconds, Y: stats.P99})
			}
		}
		dots = append(dots, scatter)
	}
	return r.chart(r.scenario.scales.milliseconds, dots...)
}

func line(points plotter.XYs, colour uint32, width vg.Length, dashes ...vg.Length) plot.Plotter {
	return &plotter.Line{XYs: points, Color: solid(colour), Width: width, Dashes: dashes}
}

func area(outline plotter.XYs, fill color.Color) plot.Plotter {
	return &plotter.Polygon{XYs: []plotter.XYs{outline}, Color: fill}
}

// chart draws marks over the run's time, with a band for each fault, as an svg element.
func (r *run) chart(top float64, marks ...plot.Plotter) (template.HTML, error) {
	const row, narrowest, widest, height, headroom = 1000, 210, 320, 160, 1.06
	// The page stretches the charts to fill a row, so fewer are drawn wider, and their text keeps its size.
	width := vg.Length(min(max(row/len(r.scenario.Runs), narrowest), widest))
	top = max(top, 1) * headroom
	p := plot.New()
	p.BackgroundColor = nil
	p.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: solid(rule), Width: 0.6}})
	for _, strike := range r.Strikes {
		p.Add(area(plotter.XYs{{X: strike.Start}, {X: strike.Start, Y: top}, {X: strike.End, Y: top}, {X: strike.End}}, tint(amber, 0x30)),
			line(plotter.XYs{{X: strike.Start}, {X: strike.Start, Y: top}}, amber, 1)) // some are over in an instant
	}
	p.Add(marks...)
	end := 0.001
	if len(r.Series) > 0 {
		end = max(end, r.Series[len(r.Series)-1].Seconds)
	}
	setAxis(&p.X, end, " s")
	setAxis(&p.Y, top, "")

	canvas := vgsvg.New(width, height)
	p.Draw(draw.Crop(draw.New(canvas), 1, -2, 1, -2))
	var svg strings.Builder
	if _, err := canvas.WriteTo(&svg); err != nil {
		return "", fmt.Errorf("draw %s: %w", r.Name, err)
	}
	_, element, _ := strings.Cut(svg.String(), "<svg") // an XML prologue has no place inside HTML
	return template.HTML("<svg" + element), nil
}

// setAxis runs an axis from zero, with at most five round ticks.
func setAxis(axis *plot.Axis, end float64, unit string) {
	axis.Min, axis.Max, axis.Padding = 0, end, 0
	axis.Color, axis.Tick.Color, axis.Tick.Label.Color = solid(rule), solid(rule), solid(grey)
	axis.Tick.Length, axis.Tick.Label.Font.Size, axis.Tick.Label.Font.Variant = 6, 11, "Sans"

	power := math.Pow(10, math.Floor(math.Log10(end/4.5)))
	step := 10 * power
	for _, factor := range []float64{5, 2} {
		if end/(factor*power) < 4.5 {
			step = factor * power
		}
	}
	var ticks plot.ConstantTicks
	for n := 0.0; n*step <= end; n++ {
		label := phrase.Number(n * step)
		if step < 1 {
			label = strconv.FormatFloat(n*step, 'f', -1, 32) // 32 bits round off the error of the product
		}
		ticks = append(ticks, plot.Tick{Value: n * step, Label: label + unit})
	}
	axis.Tick.Marker = ticks
}
