package govern

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The shipped image has no zones of its own.

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// dateLayouts are the ways to write a date in which the day and the month cannot be mistaken for each other.
var dateLayouts = []string{
	"2006-01-02", "2006/1/2",
	"Mon, 2 Jan 2006", // mail and HTTP
	"Mon Jan 2 2006",  // JavaScript
}

var (
	// timeParts finds the date, the clock and the zone. Java's Date and date(1) put the year last.
	timeParts = regexp.MustCompile(`(?i)^(.+?)[T ](\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? ?(.*?)( \d{4})?$`)
	// timeRemarks are what some languages add after the offset: Java's [Asia/Taipei],
	// JavaScript's (Taipei Standard Time), and Go's monotonic clock.
	timeRemarks = regexp.MustCompile(`(\[[^\]]*\])+$| \(.*\)$| m=[+-][\d.]+$`)
	// zoneOffset passes over an abbreviation, which Rails puts before the offset and Go after it.
	zoneOffset = regexp.MustCompile(`^(?:GMT|[A-Z]{3,5} )?([+-]\d\d)(?::?(\d\d))?(?: [A-Z]{3,5}| ChST| [+-]\d{2,4})?$`)
	zoneUTC    = regexp.MustCompile(`(?i)^(Z|UTC|GMT)$`)
	zonePlace  = regexp.MustCompile(`^[A-Z]\w+(/[\w+-]+){1,2}$`)
	zoneLetter = regexp.MustCompile(`^[A-Z]{3,5}$`)
	localDate  = regexp.MustCompile(`^\d\d?[/.-]\d\d?[/.-]\d{2,4}\b`)
	dotNetDate = regexp.MustCompile(`^/Date\((-?\d{1,15})(?:[+-]\d{4})?\)/$`) // milliseconds, in UTC whatever the offset
	bareNumber = regexp.MustCompile(`^\d{9,}(\.\d+)?$`)
)

// Why a text names no one moment.
var (
	errNotATime     = errors.New("is not a time")
	errNoZone       = errors.New("has no zone")
	errAbbreviation = errors.New("has its zone as an abbreviation, which means different things in different places")
	errLocalDate    = errors.New("has a date that may be day first or month first")
	errBareNumber   = errors.New("is a number, which may be seconds or milliseconds")
	errClockChange  = errors.New("is skipped or repeated by a change of clocks in its zone")
)

// ParseTime reads a time with a zone, in RFC 3339 or as a common language prints one, and returns it in UTC.
// It refuses a text that could mean two moments, and says why.
func ParseTime(field, text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = parsePrintedTime(strings.Join(strings.Fields(text), " "))
	}
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		err = errNotATime
	}
	if err != nil {
		return time.Time{}, Invalid(field, "%v; use RFC 3339, such as 2027-01-02T09:30:00Z or 2027-01-02T17:30:00+08:00", err)
	}
	return t, nil
}

// lostPlus finds an offset whose plus sign was not escaped, and so arrived as a space.
var lostPlus = regexp.MustCompile(`(\d:\d\d(?:[.,]\d+)?(?: | GMT| [A-Z]{3,5} )?) (\d\d(?::?\d\d)?\b)`)

// ParseQueryTime is ParseTime for a parameter of a URL.
func ParseQueryTime(field, text string) (time.Time, error) {
	return ParseTime(field, lostPlus.ReplaceAllString(text, "$1+$2"))
}

func parsePrintedTime(text string) (time.Time, error) {
	if match := dotNetDate.FindStringSubmatch(text); match != nil {
		milliseconds, err := strconv.ParseInt(match[1], 10, 64)
		return time.UnixMilli(milliseconds), err
	}
	parts := timeParts.FindStringSubmatch(timeRemarks.ReplaceAllString(text, ""))
	switch _, dateErr := time.Parse(time.DateOnly, text); {
	case localDate.MatchString(text):
		return time.Time{}, errLocalDate
	case bareNumber.MatchString(text):
		return time.Time{}, errBareNumber
	case dateErr == nil:
		return time.Time{}, errNoZone
	case parts == nil:
		return time.Time{}, errNotATime
	}
	date, clock, zone := parts[1]+parts[5], parts[2]+cmp.Or(parts[3], ":00"), parts[4]
	for _, layout := range dateLayouts {
		if wall, err := time.Parse(layout+" "+time.TimeOnly, date+" "+clock); err == nil {
			return inZone(wall, zone)
		}
	}
	return time.Time{}, errNotATime
}

// inZone returns the moment at which the zone's clocks show wall, which is given as if in UTC.
func inZone(wall time.Time, zone string) (time.Time, error) {
	switch offset := zoneOffset.FindStringSubmatch(zone); {
	case zone == "":
		return time.Time{}, errNoZone
	case zoneUTC.MatchString(zone):
		return wall, nil
	case zoneLetter.MatchString(zone):
		return time.Time{}, errAbbreviation
	case offset != nil:
		if there, err := time.Parse("-0700", offset[1]+cmp.Or(offset[2], "00")); err == nil {
			return wall.Add(-offsetOf(there)), nil
		}
	case zonePlace.MatchString(zone):
		if place, err := time.LoadLocation(zone); err == nil {
			return inPlace(wall, place)
		}
	}
	return time.Time{}, errNotATime
}

// inPlace tries the offsets of the day before and the day after. Near a change
// of clocks they differ, and both may fit, or neither. time.Date would guess.
func inPlace(wall time.Time, place *time.Location) (time.Time, error) {
	before, after := offsetOf(wall.AddDate(0, 0, -1).In(place)), offsetOf(wall.AddDate(0, 0, 1).In(place))
	fits := func(offset time.Duration) bool { return offsetOf(wall.Add(-offset).In(place)) == offset }
	switch {
	case before != after && fits(before) == fits(after):
		return time.Time{}, errClockChange
	case fits(before):
		return wall.Add(-before), nil
	}
	return wall.Add(-after), nil
}

func offsetOf(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// optionalTime reads a time in a body. PHP's json_encode writes one as an object.
func optionalTime(field string, value jsontext.Value) (*time.Time, error) {
	if !strictjson.Present(value) {
		return nil, nil
	}
	text := strictjson.Text(value)
	var php struct {
		Date string `json:"date"`
		Zone string `json:"timezone"`
	}
	if value.Kind() == jsontext.KindBeginObject && json.Unmarshal(value, &php) == nil {
		text = php.Date + " " + php.Zone
	}
	t, err := ParseTime(field, text)
	return &t, err
}
