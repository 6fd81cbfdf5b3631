package deploy_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// The official images differ under /var/lib/postgresql, and from 18 on refuse a
// volume where 17 wants it. Every version uses PGDATA as it is given.
func TestDatabaseLivesAtTheRootOfItsVolumeOnEveryImage(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("compose.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Services map[string]struct {
			Environment map[string]string
			Volumes     []string
		}
	}
	if err := yaml.Unmarshal(text, &file); err != nil {
		t.Fatal(err)
	}
	postgres := file.Services["postgres"]
	data := postgres.Environment["PGDATA"]
	if data == "" || strings.HasPrefix(data, "/var/lib/postgresql") {
		t.Errorf("PGDATA is %q, want a place that the images leave alone", data)
	}
	// Installations have their data at the root of this volume, and would otherwise start empty.
	if !slices.Contains(postgres.Volumes, "postgres:"+data) {
		t.Errorf("the volumes are %q, want postgres at %s", postgres.Volumes, data)
	}
}
