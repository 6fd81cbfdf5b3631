package govern

import (
	"fmt"
	"time"

	"github.com/google/uuid"
)

// AuditEntry records an administrative change. It commits with the change.
type AuditEntry struct {
	ID          uuid.UUID `json:"id"`
	WorkspaceID int64     `json:"-"`
	At          time.Time `json:"at"`
	Actor       string    `json:"actor"`
	Action      string    `json:"action"`
	Subject     string    `json:"subject"`
	Detail      string    `json:"detail"`
}

// Did returns the entry for something that this caller is doing now. It must hold no secret.
func (k Key) Did(action, subject, detailFormat string, args ...any) AuditEntry {
	id := NewID()
	return AuditEntry{
		ID: id, WorkspaceID: k.Reach.WorkspaceID, At: IDTime(id),
		Actor: k.Who(), Action: action, Subject: subject, Detail: oneLine(fmt.Sprintf(detailFormat, args...)),
	}
}
