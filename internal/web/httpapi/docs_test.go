package httpapi_test

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/web/httpapi"
)

func TestManualListsExactlyTheCodes(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/errors.md")
	if err != nil {
		t.Fatal(err)
	}
	listed := map[govern.Code]int{}
	for _, row := range regexp.MustCompile("(?m)^\\| (\\d{3}) \\| `(\\w+)` ").FindAllStringSubmatch(string(manual), -1) {
		listed[govern.Code(row[2])], _ = strconv.Atoi(row[1])
	}
	statuses := map[govern.Code]int{}
	for code := range govern.Classes {
		statuses[code] = httpapi.Status(code)
	}
	equal(t, "codes and statuses", listed, statuses)
}
