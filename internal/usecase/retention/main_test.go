package retention_test

import (
	"testing"

	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }
