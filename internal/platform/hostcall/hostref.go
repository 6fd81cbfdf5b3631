package hostcall

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern"
)

// ReplyAllowance lets a sink echo the delivery, with this much of its own, and still have its host_ref found.
const ReplyAllowance = 256 << 10

// HostRef finds the host's name for its record. A reply with none, or none fit to keep, is still a delivery.
func (r Reply) HostRef(redactor Redactor) string {
	var reply struct {
		HostRef jsontext.Value `json:"host_ref"`
	}
	if json.Unmarshal(r.Body, &reply) != nil {
		return ""
	}
	ref, err := govern.ReadReference("host_ref", reply.HostRef)
	if err != nil || redactor.Finds([]byte(ref)) {
		return ""
	}
	return ref
}
