#!/usr/bin/env node
// A Govern host on Node's standard library.
//
//   HOST_TONETIFY_API_KEY  the key that its registration names (required)
//   HOST_SIGNING_SECRET    if set, deliveries must be signed
//   HOST_ADDR              where to listen (127.0.0.1:8081)
//   GOVERN_URL             Govern's API (http://127.0.0.1:8080)
//
// A real host keeps reviews, refunds and unsent callbacks in its database, and
// puts the review page behind its login.

import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const KEY = process.env.HOST_TONETIFY_API_KEY?.trim();
const SECRET = process.env.HOST_SIGNING_SECRET?.trim().replace(/^whsec_/, "");
const GOVERN = (process.env.GOVERN_URL ?? "http://127.0.0.1:8080").replace(/\/$/, "");
const MAX_BODY = 2 << 20;
if (!KEY) {
  console.error("set HOST_TONETIFY_API_KEY to the host's key");
  process.exit(1);
}

const reviews = new Map(); // by proposal id: an idempotency key is unique only within a tenant
const refunded = new Set(); // of tenant and order id

/** Govern or the shop said no, and nothing was changed. */
class Refused extends Error {}

/** Numbers stay text: JSON.parse would turn order 9007199254740993 into its neighbour. */
const parse = (text) =>
  JSON.parse(text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g, (token, number) => (number ? `"${number}"` : token)));

const digest = (text) => createHash("sha256").update(text).digest();
const same = (a, b) => timingSafeEqual(digest(a), digest(b));

/** Checks a Standard Webhooks signature. During a rotation there are two. */
function signed(headers, body) {
  const stamp = headers["webhook-timestamp"];
  const mac = createHmac("sha256", Buffer.from(SECRET, "base64")).update(`${headers["webhook-id"]}.${stamp}.`).update(body);
  const want = `v1,${mac.digest("base64")}`;
  return Math.abs(Date.now() / 1000 - stamp) <= 300 && (headers["webhook-signature"] ?? "").split(" ").some((got) => same(got, want));
}

/** Returns Govern's reply, or null if the request is worth sending again. */
async function postOnce(path, body) {
  let response, reply;
  try {
    response = await fetch(`${GOVERN}/api/${path}`, {
      method: "POST",
      headers: { authorization: `Bearer ${KEY}` },
      body: JSON.stringify(body),
      redirect: "error",
      signal: AbortSignal.timeout(20_000),
    });
    reply = parse(await response.text());
  } catch {
    return null;
  }
  if ([401, 408, 429].includes(response.status) || response.status >= 500) return null;
  if (!response.ok) throw new Refused(reply.code);
  return reply;
}

/** Repeats a request, under the same key, until Govern answers it. */
async function post(path, body) {
  for (let delay = 200; ; delay = Math.min(delay * 2, 30_000)) {
    const reply = await postOnce(path, body);
    if (reply) return reply;
    console.error(`will try ${path} again`);
    await sleep(delay);
  }
}

/** Returns a redeemed permit's id and the action that was approved. */
async function redeem(path) {
  // A lost reply still spends one of the grant's permits.
  for (let tries = 0; tries < 3; tries++) {
    const { id, credential } = await post(`${path}/permits`);
    const reply = await postOnce("execution-permits/redeem", { credential });
    if (reply) return [id, reply.action];
    // Never repeat a redemption. Say that nothing was done, and ask again.
    await post(`${path}/receipts`, { idempotency_key: id, permit_id: id, outcome: "failed", reason: "redemption_unanswered" });
  }
  throw new Refused("Govern answered no redemption");
}

/** Revalidates and acts, in one step. The agent's evidence has no say. */
function refund(tenant, { kind, payload: { order_id: order, amount, currency } }) {
  const matches = (pattern, value) => typeof value === "string" && pattern.test(value);
  if (kind !== "refund_order" || currency !== "TWD" || !matches(/^[1-9]\d*$/, order)) throw new Refused("not a refund of an order in TWD");
  if (!matches(/^\d{1,4}(\.\d{1,2})?$/, amount) || amount <= 0 || amount > 5000) throw new Refused("the amount must be above 0 and at most 5000 TWD");
  const key = JSON.stringify([tenant, order]);
  if (refunded.has(key)) throw new Refused(`order ${order} has already been refunded`);
  refunded.add(key);
  return { refunded: `${amount} TWD on order ${order}` };
}

/** Reports a person's decision and acts on it. Returns the review's new state. */
async function carryOut({ proposal, ref }, decision) {
  const path = `action-proposals/${proposal.id}`;
  const fact = { contract_version: "v1", status: decision, writer: "surface", idempotency_key: decision, host_ref: ref, actor: "example-reviewer" };
  const { status } = (await post(`${path}/lifecycle`, { action_proposal_lifecycle: fact })).proposal;
  if (status !== "accepted") return status; // Stored is not agreed: it may have been withdrawn.

  const [permitId, action] = proposal.permit_required ? await redeem(path) : [null, proposal];
  let result;
  try {
    result = { outcome: "succeeded", evidence: refund(proposal.runtime_context.host_organization_slug, action) };
  } catch (error) {
    if (!(error instanceof Refused)) throw error; // The outcome is unknown, so no receipt goes.
    result = { outcome: "failed", reason: error.message };
  }
  await post(`${path}/receipts`, { idempotency_key: permitId ?? "execution", permit_id: permitId, ...result });
  return result.reason ?? "executed";
}

async function receive(request) {
  const { headers } = request;
  if (!same(headers.authorization ?? "", `Bearer ${KEY}`)) return [401, "the bearer key is missing or wrong"];
  if (!(headers["content-length"] <= MAX_BODY)) return [413, "the body needs a Content-Length of at most 2 MiB"];
  const body = await buffer(request); // Decode it whole: a chunk can end inside a character.
  if (SECRET && !signed(headers, body)) return [401, "bad signature"];
  const proposal = parse(body.toString());
  if (typeof proposal.id !== "string") return [400, "the body is not a proposal"];
  if (!reviews.has(proposal.id)) reviews.set(proposal.id, { ref: `review-${proposal.id}`, proposal, state: "waiting" });
  return [200, JSON.stringify({ host_ref: reviews.get(proposal.id).ref }), { "content-type": "application/json" }];
}

async function press(request, review, decision) {
  if ((request.headers["sec-fetch-site"] ?? "same-origin") !== "same-origin") return [403, "another site cannot decide a review"];
  if (review?.state !== "waiting") return [409, "no such review is waiting"];
  review.state = "working";
  const work = carryOut(review, decision).catch((error) => `stopped: ${error.message}`).then((state) => (review.state = state));
  await Promise.race([work, sleep(2000)]); // So that the next page usually shows the result.
  return [303, "", { location: "/" }];
}

const escape = (text) => text.replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);

function card({ proposal: { id, display, kind, runtime_context, payload, review_payload }, state }) {
  const shown = JSON.stringify({ display, kind, runtime_context, payload, review_payload }, null, 2);
  const form = `/reviews/${escape(id)}`;
  const buttons = `<form method="post" action="${form}/accept"><button>Accept</button> <button formaction="${form}/dismiss">Dismiss</button></form>`;
  return `<h2>${escape(display.title)}</h2><pre>${escape(shown)}</pre>${state === "waiting" ? buttons : `<p>${escape(state)}</p>`}`;
}

async function route(request) {
  if (request.method !== "POST") {
    const cards = [...reviews.values()].slice(-50).reverse().map(card).join("");
    return [200, `<!doctype html><title>Reviews</title><h1>Reviews</h1>${cards}`, { "content-type": "text/html; charset=utf-8" }];
  }
  if (request.url === "/api/tonetify/action-proposals") return receive(request);
  const [, id, button] = request.url.match(/^\/reviews\/([\w-]+)\/(accept|dismiss)$/) ?? [];
  return id ? press(request, reviews.get(id), button === "accept" ? "accepted" : "rejected") : [404, "not found"];
}

const server = createServer(async (request, response) => {
  const [status, body, headers] = await route(request).catch((error) => {
    console.error(error);
    return [500, "the host failed; its log has the cause"];
  });
  response.writeHead(status, { "content-type": "text/plain", "content-security-policy": "default-src 'none'; frame-ancestors 'none'", ...headers });
  response.end(body);
});
const [, host, port] = (process.env.HOST_ADDR ?? "127.0.0.1:8081").match(/^(.*):(\d+)$/);
server.listen(port, host, () => console.log(`listening on http://${host}:${server.address().port}`));
