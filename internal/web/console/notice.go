package console

import "time"

// A notice travels to the next page in a cookie. In the address, a link could claim that something was done.
const noticeCookie = "govern_notice"

var notices = map[string]string{
	"redelivered":    "Queued for delivery, with a new retry window. Reload to see the attempt.",
	"withdrawn":      "Withdrawn. The host learns of it from the feed, and can get no permit for it.",
	"resolved":       "Resolved. The note is in the proposal's timeline, and no fact was changed.",
	"revoked":        "Revoked. The key stops working within two seconds.",
	"closed-already": "That discrepancy was closed already, so your note was not kept.",
}

// done ends an action: it sends the visitor on to a page that shows the notice once.
func (v *visit) done(notice, page string) {
	v.setCookie(noticeCookie, notice, time.Minute)
	v.redirect(page)
}

func (v *visit) takeNotice() string {
	cookie, err := v.r.Cookie(noticeCookie)
	if err != nil {
		return ""
	}
	v.clearCookie(noticeCookie)
	return notices[cookie.Value]
}
