#!/usr/bin/env python3
"""A Govern host on Python's standard library.

    HOST_TONETIFY_API_KEY  the key that its registration names (required)
    HOST_SIGNING_SECRET    if set, deliveries must be signed
    HOST_ADDR              where to listen (127.0.0.1:8081)
    GOVERN_URL             Govern's API (http://127.0.0.1:8080)

A real host keeps reviews, refunds and unsent callbacks in its database, and
puts the review page behind its login.
"""

import base64
import hmac
import html
import http.client
import json
import os
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

KEY = os.environ.get("HOST_TONETIFY_API_KEY", "").strip() or sys.exit("set HOST_TONETIFY_API_KEY to the host's key")
SECRET = base64.b64decode(os.environ.get("HOST_SIGNING_SECRET", "").strip().removeprefix("whsec_"), validate=True)
GOVERN = urlsplit(os.environ.get("GOVERN_URL", "http://127.0.0.1:8080").rstrip("/"))
MAX_BODY = 2 << 20

lock = threading.Lock()
reviews = {}  # by proposal id: an idempotency key is unique only within a tenant
refunded = set()  # of (tenant, order id)


class Refused(Exception):
    """Govern or the shop said no, and nothing was changed."""


def parse(text):
    """Numbers stay text: a float would round an amount."""
    return json.loads(text, parse_int=str, parse_float=str)


def signed(headers, body):
    """Checks a Standard Webhooks signature. During a rotation there are two."""
    stamp = headers.get("webhook-timestamp", "")
    if not re.fullmatch(r"[0-9]{1,12}", stamp) or abs(time.time() - int(stamp)) > 300:
        return False
    message = f"{headers.get('webhook-id')}.{stamp}.".encode() + body
    want = b"v1," + base64.b64encode(hmac.digest(SECRET, message, "sha256"))
    return any(hmac.compare_digest(want, got.encode()) for got in headers.get("webhook-signature", "").split())


def post_once(path, body):
    """Returns Govern's reply, or None if the request is worth sending again."""
    connect = http.client.HTTPSConnection if GOVERN.scheme == "https" else http.client.HTTPConnection
    connection = connect(GOVERN.netloc, timeout=20)
    try:
        connection.request("POST", f"{GOVERN.path}/api/{path}", body and json.dumps(body), {"Authorization": f"Bearer {KEY}"})
        response = connection.getresponse()
        reply = parse(response.read())
    except (OSError, http.client.HTTPException, ValueError):
        return None
    finally:
        connection.close()
    if response.status in (401, 408, 429) or response.status >= 500:
        return None
    if response.status >= 300:
        raise Refused(reply.get("code"))
    return reply


def post(path, body=None):
    """Repeats a request, under the same key, until Govern answers it."""
    delay = 0.2
    while (reply := post_once(path, body)) is None:
        print(f"will try {path} again", file=sys.stderr)
        time.sleep(delay)
        delay = min(delay * 2, 30)
    return reply


def redeem(path):
    """Returns a redeemed permit's id and the action that was approved."""
    for _ in range(3):  # A lost reply still spends one of the grant's permits.
        permit = post(f"{path}/permits")
        if reply := post_once("execution-permits/redeem", {"credential": permit["credential"]}):
            return permit["id"], reply["action"]
        # Never repeat a redemption. Say that nothing was done, and ask again.
        post(f"{path}/receipts", {"idempotency_key": permit["id"], "permit_id": permit["id"],
                                  "outcome": "failed", "reason": "redemption_unanswered"})
    raise Refused("Govern answered no redemption")


def refund(tenant, action):
    """Revalidates and acts, in one step. The agent's evidence has no say."""
    order, amount, currency = (str(action["payload"].get(name)) for name in ("order_id", "amount", "currency"))
    if action["kind"] != "refund_order" or currency != "TWD" or not re.fullmatch(r"[1-9][0-9]*", order):
        raise Refused("not a refund of an order in TWD")
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,2})?", amount) or not 0 < float(amount) <= 5000:
        raise Refused("the amount must be above 0 and at most 5000 TWD")
    with lock:
        if (tenant, order) in refunded:
            raise Refused(f"order {order} has already been refunded")
        refunded.add((tenant, order))
    return {"refunded": f"{amount} TWD on order {order}"}


def carry_out(review, decision):
    """Reports a person's decision and acts on it. Returns the review's new state."""
    proposal = review["proposal"]
    path = f"action-proposals/{proposal['id']}"
    fact = {"contract_version": "v1", "status": decision, "writer": "surface",
            "idempotency_key": decision, "host_ref": review["ref"], "actor": "example-reviewer"}
    status = post(f"{path}/lifecycle", {"action_proposal_lifecycle": fact})["proposal"]["status"]
    if status != "accepted":  # Stored is not agreed: it may have been withdrawn.
        return status

    permit_id, action = redeem(path) if proposal["permit_required"] else (None, proposal)
    try:
        result = {"outcome": "succeeded", "evidence": refund(proposal["runtime_context"]["host_organization_slug"], action)}
    except Refused as refusal:  # After any other error the outcome is unknown, so no receipt goes.
        result = {"outcome": "failed", "reason": str(refusal)}
    post(f"{path}/receipts", {"idempotency_key": permit_id or "execution", "permit_id": permit_id, **result})
    return result.get("reason", "executed")


def decide(review, decision):
    try:
        review["state"] = carry_out(review, decision)
    except Refused as refusal:
        review["state"] = f"refused: {refusal}"


def card(review):
    proposal = review["proposal"]
    shown = {name: proposal[name] for name in ("display", "kind", "runtime_context", "payload", "review_payload")}
    form = f"/reviews/{html.escape(proposal['id'])}"
    buttons = f'<form method="post" action="{form}/accept"><button>Accept</button> <button formaction="{form}/dismiss">Dismiss</button></form>'
    return (f"<h2>{html.escape(proposal['display']['title'])}</h2><pre>{html.escape(json.dumps(shown, indent=2, ensure_ascii=False))}</pre>"
            + (buttons if review["state"] == "waiting" else f"<p>{html.escape(review['state'])}</p>"))


class Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self):
        with lock:
            newest = list(reviews.values())[:-51:-1]
        self.answer(200, "<!doctype html><title>Reviews</title><h1>Reviews</h1>" + "".join(map(card, newest)), "text/html")

    def do_POST(self):
        if self.path == "/api/tonetify/action-proposals":
            self.receive()
        elif match := re.fullmatch(r"/reviews/([\w-]+)/(accept|dismiss)", self.path):
            self.press(match[1], "accepted" if match[2] == "accept" else "rejected")
        else:
            self.answer(404, "not found")

    def receive(self):
        if not hmac.compare_digest(self.headers.get("Authorization", "").encode(), f"Bearer {KEY}".encode()):
            return self.answer(401, "the bearer key is missing or wrong")
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > MAX_BODY:
            return self.answer(413, "the body needs a Content-Length of at most 2 MiB")
        body = self.rfile.read(int(length))
        if SECRET and not signed(self.headers, body):
            return self.answer(401, "bad signature")
        try:
            proposal = parse(body)
            new = {"ref": "review-" + proposal["id"], "proposal": proposal, "state": "waiting"}
        except (ValueError, KeyError, TypeError):
            return self.answer(400, "the body is not a proposal")
        with lock:
            review = reviews.setdefault(proposal["id"], new)
        self.answer(200, json.dumps({"host_ref": review["ref"]}), "application/json")

    def press(self, proposal_id, decision):
        if self.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            return self.answer(403, "another site cannot decide a review")
        with lock:
            review = reviews.get(proposal_id)
            if ours := review and review["state"] == "waiting":
                review["state"] = "working"
        if not ours:
            return self.answer(409, "no such review is waiting")
        work = threading.Thread(target=decide, args=(review, decision), daemon=True)
        work.start()
        work.join(2)  # So that the next page usually shows the result.
        self.answer(303, "")

    def answer(self, status, text, content_type="text/plain"):
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
        if status == 303:
            self.send_header("Location", "/")
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # Govern opens many connections at once.


if __name__ == "__main__":
    host, port = os.environ.get("HOST_ADDR", "127.0.0.1:8081").rsplit(":", 1)
    server = Server((host, int(port)), Handler)
    print(f"listening on http://{host}:{server.server_port}", flush=True)
    server.serve_forever()
