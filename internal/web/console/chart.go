package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/usecase/status"
)

// A chart is drawn in a box of 240 by 100, ten wide for each hour, which the stylesheet stretches.
const (
	hourWidth   = 10
	barWidth    = 8
	chartHeight = 100
	leastBar    = 3 // one failure among thousands of deliveries must still show
)

// chart is a day of attempts, with each hour's failures stacked on its deliveries.
type chart struct {
	Delivered, Failed string // SVG paths
	Sum               status.Tally
	Peak              int64
}

func chartOf(day status.Day) chart {
	c := chart{Sum: day.Sum()}
	for _, hour := range day {
		c.Peak = max(c.Peak, hour.Delivered+hour.Failed)
	}
	var delivered, failed strings.Builder
	for i, hour := range day {
		top := int64(chartHeight)
		stack := func(path *strings.Builder, attempts int64) {
			if attempts > 0 {
				height := max(leastBar, attempts*(chartHeight-leastBar)/c.Peak)
				top -= height
				fmt.Fprintf(path, "M%d %dh%dv%dh-%[3]dz", i*hourWidth+(hourWidth-barWidth)/2, top, barWidth, height)
			}
		}
		stack(&delivered, hour.Delivered)
		stack(&failed, hour.Failed)
	}
	c.Delivered, c.Failed = delivered.String(), failed.String()
	return c
}

// chartHour is the column that tells an hour's figures when it is pointed at.
type chartHour struct {
	status.Tally
	X     int
	Start string
	Tick  bool // its start is written under the chart
}

func hoursOf(activity status.Activity) (hours []chartHour) {
	for i, tally := range activity.Total {
		start := activity.Since.Add(time.Duration(i) * time.Hour)
		hours = append(hours, chartHour{tally, i * hourWidth, start.UTC().Format("15:04"), i%4 == 0})
	}
	return hours
}
