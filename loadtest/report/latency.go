package report

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	vegetaplot "github.com/tsenart/vegeta/v12/lib/plot"

	"github.com/seckill/seckill/loadtest"
)

// pointsPerSeries keeps the plot of a long run small enough to open.
const pointsPerSeries = 2000

// writeLatencyPlot plots one run. Vegeta breaks a line wherever another has a point, so runs cannot share a plot.
func writeLatencyPlot(path string, r *loadtest.Result) error {
	file, err := os.Open(r.ResultsFile)
	if err != nil {
		return err
	}
	defer file.Close()
	plot := vegetaplot.New(vegetaplot.Title("Latency of "+r.Name), vegetaplot.Downsample(pointsPerSeries), vegetaplot.Label(latencyLabel))
	for decode := vegeta.NewDecoder(bufio.NewReader(file)); err == nil; {
		var result vegeta.Result
		if err = decode(&result); err == nil {
			err = plot.Add(&result)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	plot.Close()
	var html bytes.Buffer
	if _, err := plot.WriteTo(&html); err != nil {
		return err
	}
	return os.WriteFile(path, html.Bytes(), 0o666)
}

// latencyLabel keeps "sold out", which Vegeta would call an error, apart from real ones.
func latencyLabel(result *vegeta.Result) string {
	if result.Code == http.StatusConflict {
		return "refused"
	}
	return vegetaplot.ErrorLabeler(result)
}
