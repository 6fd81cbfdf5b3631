package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestEveryHelpHasExamplesThatParse(t *testing.T) {
	t.Parallel()
	newParser := func() *kong.Kong { return kong.Must(&root{}, kong.Vars{"version": ""}) }
	var check func(command *kong.Node, path []string)
	check = func(command *kong.Node, path []string) {
		var out strings.Builder
		code := Run(t.Context(), append(path, "--help"), Terminal{Out: &out, Err: &out})
		if code != 0 || !strings.Contains(out.String(), "Example") {
			t.Errorf("govern %v --help exits with %d, and should show an example:\n%s", path, code, &out)
		}
		for line := range strings.Lines(command.Detail) {
			if !strings.HasPrefix(line, "\t") {
				continue
			}
			_, example, _ := strings.Cut(line, "govern ")
			if end := strings.IndexAny(example, "|<)"); end >= 0 { // the rest is the shell's
				example = example[:end]
			}
			if before, _, quoted := strings.Cut(example, "'"); quoted {
				example = before + "text"
			}
			if _, err := newParser().Parse(strings.Fields(example)); err != nil {
				t.Errorf("the example %q: %v", line, err)
			}
		}
		for _, child := range command.Children {
			check(child, append(slices.Clip(path), child.Name))
		}
	}
	check(newParser().Model.Node, nil)
}
