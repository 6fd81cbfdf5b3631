package console

import "fmt"

// tones colours the words for statuses, states, outcomes and healths. A word means the same wherever it stands.
var tones = map[string]string{
	"executed": "good", "succeeded": "good", "healthy": "good", "live": "good",
	"delivered": "info", "accepted": "info", "issued": "info", "redeemed": "info",
	"retrying": "warn", "behind": "warn", "attention": "warn", "spent": "warn", "unfinished": "warn",
	"failed": "bad", "failing": "bad", "down": "bad", "timeout": "bad",
}

// tone returns the stylesheet's class for a word, and none for a word that is neither good nor bad.
func tone(word any) string { return tones[fmt.Sprint(word)] }
