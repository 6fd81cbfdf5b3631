openapi: 3.1.0
info:
  title: Govern
  version: v1
  summary: Delivers an agent's proposals to a host, and keeps the record of what the host decided and did.
  description: |
    A body is read as JSON whatever its `Content-Type`, and `null` means absent. Times are RFC 3339; Govern writes them in
    UTC, to the millisecond. Replies and the requests that Govern sends may gain fields, so ignore those you do not know.
    Requests are described in their clean form. Govern also reads what other languages write for the same value: `[]` for
    `{}`, a whole number for a tenant or an idempotency key, and a time with a zone as the language prints it.
    Any request may carry W3C's `traceparent` and `tracestate`.

    Errors are RFC 9457 problems with a stable `code`. A record outside a key's reach is 404, and an action outside its
    role is 403. Any path answers a method that it lacks with 405 `method_not_allowed`, and may answer 503 `overloaded`.
servers:
  - url: /
tags:
  - {name: Proposals, description: Creating and reading proposals.}
  - {name: Lifecycle, description: 'What hosts report, and what does not add up.'}
  - {name: Permits, description: Authority to execute. This chain is an emerging contract.}
  - {name: Registration, description: 'Hosts, their profiles and their tools.'}
  - {name: Keys, description: Who and what may call.}
  - {name: Service, description: Health and these documents. They need no key.}

paths:
  /api/action-proposals:
    post:
      operationId: createProposal
      tags: [Proposals]
      summary: Create a proposal
      description: The proposal, its first fact and its delivery job are durable before the reply.
      security: &agent [{key: [agent]}]
      parameters: [$ref: '#/components/parameters/IdempotencyKey']
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ProposalRequest'}
            example:
              bot_profile_id: operations_assistant
              kind: refund_order
              idempotency_key: refund-order-7731
              runtime_context: {host_context: {organization_slug: harbour-tickets}}
              display: &display {title: Refund order 7731, body: The show was cancelled for a typhoon.}
              payload: &payload {order_id: 7731, amount: 2400.00, currency: TWD}
              review_payload: &review {summary: Neither ticket was scanned., risk: {level: low}}
              metadata: {run: run-52}
              expires_in: 86400
      responses:
        '201':
          description: Stored.
          headers:
            Location: {required: true, description: The proposal's path., schema: {type: string}}
          content: &proposalContent
            application/json: {schema: {$ref: '#/components/schemas/Proposal'}}
        '200':
          description: The same key and content were stored before. This is that proposal as it is now.
          headers: &replayed
            Idempotent-Replayed: {required: true, schema: {type: string, const: 'true'}}
          content: *proposalContent
        '403': &forbiddenOrWrongWorkspace
          description: The key may not do this, or `runtime_context.organization_slug` is not its workspace.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [forbidden, workspace_mismatch, tenant_mismatch]}}}
        '422':
          description: Nothing was stored, and the idempotency key is not used up.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
                properties:
                  code:
                    enum: [invalid_request, unknown_profile, sink_not_configured, host_tenant_conflict,
                           idempotency_key_reused, idempotency_key_mismatch]
        <<: &bodyErrors
          '400': {$ref: '#/components/responses/InvalidJSON'}
          '408': {$ref: '#/components/responses/RequestTimeout'}
          '413': {$ref: '#/components/responses/BodyTooLarge'}
          <<: &errors
            '401': {$ref: '#/components/responses/Unauthenticated'}
            '500': {$ref: '#/components/responses/InternalError'}
            '503': {$ref: '#/components/responses/Unavailable'}
    get:
      operationId: listProposals
      tags: [Proposals]
      summary: List proposals, newest first
      description: Filters match exactly, and all must hold. An unknown or empty one is 422.
      security: &anyRole [{key: [agent]}, {key: [host]}, {key: [viewer]}, {key: [admin]}]
      parameters:
        - {name: status, in: query, schema: {$ref: '#/components/schemas/Status'}}
        - {name: kind, in: query, schema: &name {$ref: '#/components/schemas/Name'}}
        - {name: bot_profile_id, in: query, schema: *name}
        - {name: host, in: query, schema: *name}
        - {name: host_tenant, in: query, schema: *name}
        - {name: host_ref, in: query, schema: *name}
        - {name: idempotency_key, in: query, schema: *name}
        - {name: created_after, in: query, description: Exclusive., schema: &time {type: string, format: date-time}}
        - {name: created_before, in: query, description: Exclusive., schema: *time}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: One page. It ends early once its content passes 8 MiB.
          content:
            application/json:
              schema:
                type: object
                required: [data, next_cursor]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/Proposal'}}
                  next_cursor: &nextCursor {type: [string, 'null'], description: Null on the last page.}
        '422': {$ref: '#/components/responses/InvalidQuery'}
        <<: *errors

  /api/action-proposals/{id}:
    parameters: &proposalID
      - {name: id, in: path, required: true, description: The proposal's id., schema: &id {type: string, format: uuid}}
    get:
      operationId: getProposal
      tags: [Proposals]
      summary: Read a proposal, or wait for it to change
      security: *anyRole
      parameters:
        - $ref: '#/components/parameters/Wait'
        - name: while
          in: query
          description: The statuses to wait through. A new receipt ends the wait too.
          explode: false
          schema: {type: array, items: {$ref: '#/components/schemas/Status'}, default: [proposed, delivered]}
      responses:
        '200': &proposalReply {description: The proposal as it is now., content: *proposalContent}
        '404': &notFound {$ref: '#/components/responses/NotFound'}
        '422': {$ref: '#/components/responses/InvalidQuery'}
        <<: *errors

  /api/action-proposals/{id}/trace:
    parameters: *proposalID
    get:
      operationId: getTrace
      tags: [Proposals]
      summary: Read everything on record about a proposal
      security: *anyRole
      responses:
        '200':
          description: The record as of one moment, each list oldest first.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Trace'}}
        '404': *notFound
        <<: *errors

  /api/action-proposals/{id}/withdraw:
    parameters: *proposalID
    post:
      operationId: withdrawProposal
      tags: [Proposals]
      summary: Expire an undecided proposal now
      description: Writes `expired` with the reason `withdrawn`. On an expired proposal it writes nothing.
      security: [{key: [agent]}, {key: [admin]}]
      responses:
        '200': *proposalReply
        '403':
          description: The key is a host's, or the proposal's `expiry_writer` is `host`.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [forbidden, writer_not_allowed]}}}
        '404': *notFound
        '409':
          description: It is accepted, rejected or executed.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [already_decided]}}}
        <<: *errors

  /api/action-proposals/{id}/redeliver:
    parameters: *proposalID
    post:
      operationId: redeliverProposal
      tags: [Proposals]
      summary: Send the same delivery again now
      description: It gets a new retry window, and the sink's reply may replace `host_ref`.
      security: &admin [{key: [admin]}]
      responses:
        '200': *proposalReply
        '403': &forbidden {$ref: '#/components/responses/Forbidden'}
        '404': *notFound
        '409':
          description: It is decided, or past its `expires_at`.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [not_deliverable]}}}
        <<: *errors

  /api/action-proposals/{id}/lifecycle:
    parameters: *proposalID
    post:
      operationId: reportFact
      tags: [Lifecycle]
      summary: Report a fact
      description: |
        Report `accepted` and `rejected` as `surface`, and `executed` and `expired` as `host`. Retry under the same key on
        401, 5xx or no answer. A 200 means "stored": go on to execute only if `proposal.status` is `accepted`.
      security: &host [{key: [host]}]
      parameters: [$ref: '#/components/parameters/IdempotencyKey']
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Callback'}
            example:
              action_proposal_lifecycle:
                {contract_version: v1, status: accepted, writer: surface, idempotency_key: review-88-accepted, host_ref: review-88, actor: mei}
      responses:
        '200':
          description: Stored, now or before, even if it contradicts another fact.
          headers:
            Idempotent-Replayed: {description: Present if it was stored before., schema: {type: string, const: 'true'}}
          content:
            application/json:
              schema:
                type: object
                required: [proposal, fact]
                properties:
                  proposal: {$ref: '#/components/schemas/Proposal'}
                  fact: {$ref: '#/components/schemas/Fact'}
        '403': &writerNotAllowed {$ref: '#/components/responses/WriterNotAllowed'}
        '404': *notFound
        '409': &limitReached {$ref: '#/components/responses/LimitReached'}
        '422':
          description: Nothing was stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
                properties:
                  code:
                    enum: [invalid_request, proposal_mismatch, invalid_status, invalid_writer, unsupported_contract_version,
                           idempotency_key_reused, idempotency_key_mismatch]
        <<: *bodyErrors

  /api/lifecycle-events:
    get:
      operationId: readFeed
      tags: [Lifecycle]
      summary: Follow every fact and receipt
      description: Each event in the key's reach comes once, and none is skipped. `wait` holds a page that would be empty.
      security: *anyRole
      parameters:
        - name: cursor
          in: query
          description: An earlier page's `next_cursor`, or `now` for the end. Without one, the feed starts at its beginning.
          schema: {type: string}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Wait'
      responses:
        '200':
          description: The next events.
          content:
            application/json:
              schema:
                type: object
                required: [data, next_cursor]
                properties:
                  data:
                    type: array
                    items: {$ref: '#/components/schemas/Event'}
                  next_cursor: {type: string, description: Present on an empty page too.}
        '409':
          description: The cursor is ahead of this database, as after a loss of data. Read again with no cursor.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [cursor_lost]}}}
        '422': &invalid {$ref: '#/components/responses/InvalidRequest'}
        <<: *errors

  /api/discrepancies:
    get:
      operationId: listDiscrepancies
      tags: [Lifecycle]
      summary: List the open discrepancies, newest first
      security: *anyRole
      parameters: &paging [$ref: '#/components/parameters/Limit', $ref: '#/components/parameters/Cursor']
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [data, next_cursor]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/Discrepancy'}}
                  next_cursor: *nextCursor
        '422': *invalid
        <<: *errors

  /api/discrepancies/{id}/resolve:
    parameters:
      - {name: id, in: path, required: true, description: The discrepancy's id., schema: *id}
    post:
      operationId: resolveDiscrepancy
      tags: [Lifecycle]
      summary: Close a discrepancy with a note
      description: It changes no fact. One that is closed already stays as it is.
      security: *admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [note]
              additionalProperties: false
              properties:
                note: {type: string, minLength: 1, maxLength: 4096}
            example: {note: The shop reversed the second refund.}
      responses:
        '200':
          description: The closed discrepancy.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Discrepancy'}}
        '403': *forbidden
        '404': *notFound
        '422': *invalid
        <<: *bodyErrors

  /api/authority-grants:
    post:
      operationId: createGrant
      tags: [Permits]
      summary: Give a host authority to execute some kinds of action
      security: *admin
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/GrantRequest'}
            example: {host: example_host, kinds: [refund_order], max_permits: 500}
      responses:
        '201':
          description: The new grant.
          content: &grantContent
            application/json: {schema: {$ref: '#/components/schemas/Grant'}}
        '403': *forbidden
        '422': *invalid
        <<: *bodyErrors
    get:
      operationId: listGrants
      tags: [Permits]
      summary: List grants, newest first
      description: Grants span tenants, so a key with a tenant gets 403.
      security: [{key: [viewer]}, {key: [admin]}]
      parameters: *paging
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [data, next_cursor]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/Grant'}}
                  next_cursor: *nextCursor
        '403': *forbidden
        '422': *invalid
        <<: *errors

  /api/authority-grants/{id}/revoke:
    parameters:
      - {name: id, in: path, required: true, description: The grant's id., schema: *id}
    post:
      operationId: revokeGrant
      tags: [Permits]
      summary: End a grant
      description: Once this is answered, no permit from the grant can be redeemed. A repeat is safe.
      security: *admin
      responses:
        '200': {description: The revoked grant., content: *grantContent}
        '403': *forbidden
        '404': *notFound
        <<: *errors

  /api/action-proposals/{id}/permits:
    parameters: *proposalID
    post:
      operationId: issuePermit
      tags: [Permits]
      summary: Ask for a permit to execute an accepted proposal
      description: It lives five minutes. Asking again replaces one that was not redeemed.
      security: *host
      responses:
        '201':
          description: The permit, with its credential.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Permit', required: [credential]}}
        '403': *writerNotAllowed
        '404': *notFound
        '409':
          description: The code names the condition that failed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
                properties:
                  code: {enum: [not_accepted, proposal_expired, discrepancy_open, no_authority, permit_outstanding, limit_reached]}
        <<: *errors

  /api/execution-permits/redeem:
    post:
      operationId: redeemPermit
      tags: [Permits]
      summary: Spend a permit
      description: It is never replayed. A host that lost the reply has not acted, so it sends a `failed` receipt and asks again.
      security: *host
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [credential]
              additionalProperties: false
              properties:
                credential: {type: string}
            example: {credential: gov_permit_…}
      responses:
        '200':
          description: What was approved. Act on this.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Redemption'}}
        '403': *writerNotAllowed
        '404': *notFound
        '409':
          description: The code names the condition that failed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
                properties:
                  code: {enum: [permit_spent, permit_expired, not_accepted, proposal_expired, discrepancy_open, no_authority]}
        '422': *invalid
        <<: *bodyErrors

  /api/action-proposals/{id}/receipts:
    parameters: *proposalID
    post:
      operationId: addReceipt
      tags: [Permits]
      summary: Report how an execution ended, with or without a permit
      description: '`succeeded` writes the `executed` fact too. `failed` says that nothing was changed, and frees the permit that it names.'
      security: *host
      parameters: [$ref: '#/components/parameters/IdempotencyKey']
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ReceiptRequest'}
            example: {idempotency_key: review-88-refund, outcome: succeeded, evidence: {refund: re_5520}}
      responses:
        '201':
          description: Stored.
          content: &receiptContent
            application/json:
              schema:
                type: object
                required: [proposal, receipt]
                properties:
                  proposal: {$ref: '#/components/schemas/Proposal'}
                  receipt: {$ref: '#/components/schemas/Receipt'}
        '200': {description: 'The same key, outcome and permit were stored before.', headers: *replayed, content: *receiptContent}
        '403': *writerNotAllowed
        '404': *notFound
        '409': *limitReached
        '422':
          description: Nothing was stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
                properties:
                  code: {enum: [invalid_request, unsupported_contract_version, idempotency_key_reused, idempotency_key_mismatch]}
        <<: *bodyErrors

  /api/host-credentials:
    post:
      operationId: addCredential
      tags: [Registration]
      summary: Store a host's key, encrypted
      description: The host need not have registered yet. The same key gives the same id again.
      security: *admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [host, api_key]
              additionalProperties: false
              properties:
                host: *name
                api_key: {type: string, minLength: 16, description: Printable ASCII. It is trimmed.}
            example: {host: example_host, api_key: a-long-random-key-of-the-host}
      responses:
        '201':
          description: Give the id as a capability's `credential_id`.
          content:
            application/json:
              schema:
                type: object
                required: [id, host]
                properties: {id: *id, host: *name}
        '403': *forbidden
        '422':
          description: The key is malformed, revoked, or another party's.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [invalid_request, credential_refused]}}}
        <<: *bodyErrors

  /api/host-runtime-registrations:
    post:
      operationId: register
      tags: [Registration]
      summary: Create or replace a profile
      description: Bindings name their keys by `credential_id`. The server's environment is never read.
      security: *admin
      parameters:
        - {name: host, in: query, description: 'Agrees to give this existing host a new profile, or to change its bindings.', schema: *name}
        - name: overlap
          in: query
          description: How long a replaced sink key still authenticates callbacks; `0` after a leak.
          schema: {type: string, examples: [24h]}
        - {name: dry_run, in: query, description: 'Says what would change, and changes nothing.', schema: {type: boolean}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Registration'}
            example:
              kind: host_runtime_registration
              contract_version: v1
              host: example_host
              bot_profile: {id: operations_assistant, display_name: Ticket shop assistant}
              capabilities: &capabilities
                action_proposal_sink: {url: 'https://shop.example/govern/proposals', credential_id: 01a2b7c0-11aa-7c02-8d15-3be07f4a9c10}
      responses:
        '201':
          description: The profile is new.
          content: &planContent
            application/json: {schema: {$ref: '#/components/schemas/ImportPlan'}}
        '200': {description: 'The profile was replaced or is unchanged, or this was a dry run.', content: *planContent}
        '403': *forbidden
        '409':
          description: The change needs `host` or `overlap`, or the profile's id is another host's.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
                properties:
                  code: {enum: [confirmation_required, overlap_required, profile_taken]}
        '422':
          description: Nothing was stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
                properties:
                  code: {enum: [invalid_request, unsupported_contract_version, plaintext_key, address_refused, credential_refused]}
        <<: *bodyErrors

  /api/keys:
    post:
      operationId: createKey
      tags: [Keys]
      summary: Create a key
      description: It makes no admin key. It is not replayed.
      security: *admin
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/KeyRequest'}
            example: {role: agent, name: harbour-refunds, tenant: harbour-tickets, expires_in: 7776000}
      responses:
        '201':
          description: The key, with its secret.
          content: &issuedKeyContent
            application/json: {schema: {$ref: '#/components/schemas/AccessKey', required: [key]}}
        '403': *forbidden
        '422':
          description: '`field` names what is wrong.'
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [invalid_request, invalid_writer]}}}
        <<: *bodyErrors
    get:
      operationId: listKeys
      tags: [Keys]
      summary: List keys, newest first, ended ones too
      security: *admin
      parameters: *paging
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [data, next_cursor]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/AccessKey', not: {required: [key]}}}
                  next_cursor: *nextCursor
        '403': *forbidden
        '422': *invalid
        <<: *errors

  /api/keys/{id}/rotate:
    parameters: &keyID
      - {name: id, in: path, required: true, description: The key's id., schema: *id}
    post:
      operationId: rotateKey
      tags: [Keys]
      summary: Give a key a new secret
      description: It stays the same key. An admin's key is 403. It is not replayed.
      security: *admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [overlap]
              additionalProperties: false
              properties:
                overlap: {type: number, format: double, minimum: 0, description: 'Seconds for which its earlier secrets still work, at most.'}
            example: {overlap: 86400}
      responses:
        '200': {description: 'The key, with its new secret.', content: *issuedKeyContent}
        '403': *forbidden
        '404': *notFound
        '409':
          description: The key has ended, or is a sink's.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [not_rotatable]}}}
        '422': *invalid
        <<: *bodyErrors

  /api/keys/{id}/revoke:
    parameters: *keyID
    post:
      operationId: revokeKey
      tags: [Keys]
      summary: End a key
      description: It stops working everywhere within two seconds. A repeat is safe.
      security: *admin
      responses:
        '200':
          description: The revoked key.
          content:
            application/json: {schema: {$ref: '#/components/schemas/AccessKey', not: {required: [key]}}}
        '403': *forbidden
        '404': *notFound
        <<: *errors

  /api/bot-profiles/{id}:
    parameters:
      - &profileID {name: id, in: path, required: true, description: The registration's `bot_profile.id`., schema: *name}
    get:
      operationId: getProfile
      tags: [Registration]
      summary: Read a profile
      security: [{key: [agent]}, {key: [viewer]}, {key: [admin]}]
      responses:
        '200':
          description: The profile.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Profile'}}
        '403': *forbidden
        '404': *notFound
        <<: *errors

  /api/bot-profiles/{id}/tools/{name}:
    parameters:
      - *profileID
      - {name: name, in: path, required: true, description: A capability that the key names., schema: *name}
    post:
      operationId: callTool
      tags: [Registration]
      summary: Call a host's tool
      description: Govern makes one POST to the binding, records it, and never retries.
      security: *agent
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ToolRequest'}
            example: {input: {event: typhoon-night}, version: '1'}
      responses:
        '200':
          description: The tool answered.
          content:
            application/json:
              schema:
                type: object
                required: [invocation_id, version, output]
                properties:
                  invocation_id: *id
                  version: &optionalText {type: [string, 'null']}
                  output:
                    # oapi-codegen would read the numbers in any JSON as floats, which rounds ids and amounts.
                    <<: &anyJSON {x-go-type: json.RawMessage}
                    description: "The tool's whole reply, or null if it was empty."
              example: {invocation_id: 01a2b7c3-90f2-7b61-a4d8-0c5e21f7b3aa, version: '1', output: {advice: Refund both tickets.}}
        '403': *forbiddenOrWrongWorkspace
        '404': *notFound
        '409':
          description: The host has registered another version. No call was made.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [tool_version_mismatch]}}}
        '422':
          description: No call was made.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [invalid_request, host_tenant_conflict]}}}
        '502':
          description: The tool failed, or its reply is not JSON, is too large or holds the host's key. It may have run.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [tool_failed]}}}
        '504':
          description: The tool did not answer in time. It may have run.
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [tool_timeout]}}}
        <<: *bodyErrors

  /healthz:
    get:
      operationId: getHealth
      tags: [Service]
      summary: Say that the process runs
      responses:
        '200':
          description: It does.
          content: &healthContent
            application/json: {schema: {$ref: '#/components/schemas/Health'}}
        '503': &overloaded {$ref: '#/components/responses/Overloaded'}

  /readyz:
    get:
      operationId: getReadiness
      tags: [Service]
      summary: Say whether the database answers
      responses:
        '200': {description: It does., content: *healthContent}
        '503':
          description: It does not, and `reason` says why. Or Govern has no room for the request.
          content:
            <<: *healthContent
            application/problem+json: &overloadedProblem
              schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [overloaded]}}}

  /openapi.json:
    get:
      operationId: getOpenAPI
      tags: [Service]
      summary: Read this document
      responses:
        '200': {description: OpenAPI 3.1., content: {application/json: {schema: {type: object, additionalProperties: true, required: [openapi]}}}}
        '503': *overloaded

  /registration.schema.json:
    get:
      operationId: getRegistrationSchema
      tags: [Service]
      summary: Read the registration envelope's schema, for an editor
      responses:
        '200': {description: JSON Schema 2020-12., content: {application/json: {schema: {type: object, additionalProperties: true, required: [$schema]}}}}
        '503': *overloaded

webhooks:
  delivery:
    post:
      operationId: receiveProposal
      summary: Govern delivers a proposal to the host's sink
      description: |
        At least once, in no promised order, and with the same body every time. Keep exactly one tenant-local record for
        each proposal, and revalidate before acting.
      security: &hostKey [{hostKey: []}]
      parameters:
        - {name: Idempotency-Key, in: header, required: true, description: The proposal's., schema: *name}
        - {name: Govern-Attempt, in: header, required: true, schema: {type: integer, minimum: 1}}
        - {name: webhook-id, in: header, required: true, description: The proposal's id., schema: *id}
        - {name: webhook-timestamp, in: header, required: true, description: Unix seconds., schema: {type: integer}}
        - name: webhook-signature
          in: header
          required: true
          description: As in Standard Webhooks. For a day after the secret is rotated, the old one signs too.
          schema: {type: string, pattern: '^v1,\S+( v1,\S+)*$'}
        - &traceparent {name: traceparent, in: header, description: "Continues the agent's trace, or Govern's. Absent if there is neither.", schema: {type: string}}
        - &tracestate {name: tracestate, in: header, description: What the agent sent with its `traceparent`., schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/Delivery'}}
      responses:
        2XX:
          description: Delivered, whatever the body.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
                properties:
                  host_ref: {$ref: '#/components/schemas/Reference', description: Names the host's record.}
              example: {host_ref: review-88}
        default:
          description: A failed attempt, which is retried. A redirect is not followed.
          headers:
            Retry-After: {description: Honoured up to the longest retry delay., schema: {type: string}}

  toolCall:
    post:
      operationId: receiveToolCall
      summary: Govern calls one of the host's tools for an agent
      security: *hostKey
      parameters: [*traceparent, *tracestate]
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/ToolCall'}}
      responses:
        2XX:
          description: Any JSON of at most 1 MiB, or nothing. The agent gets all of it.
          content:
            application/json: {schema: {}, example: {advice: Refund both tickets.}}
        default: {description: 'The agent gets 502, and the call is not retried.'}

components:
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: A key with the role `agent`, `host`, `viewer` or `admin`. A sink's key is also its host's key.
    hostKey:
      type: http
      scheme: bearer
      description: The credential that the host registered for the binding.

  parameters:
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: Required unless the body has `idempotency_key`. If both are sent, they must be equal.
      schema: *name
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    Cursor: {name: cursor, in: query, description: An earlier page's `next_cursor`., schema: {type: string}}
    Wait:
      name: wait
      in: query
      description: Seconds to hold the reply for. More than 60 counts as 60.
      schema: {type: number, format: double, minimum: 0, default: 0}

  responses:
    InvalidJSON:
      description: Broken JSON, invalid Unicode, a duplicate key, or nesting past 100. The detail gives the position.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [invalid_json]}}}
    Unauthenticated:
      description: The key is missing, unknown, expired or revoked.
      headers:
        WWW-Authenticate: {required: true, schema: {type: string, const: Bearer}}
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [unauthenticated]}}}
    Forbidden:
      description: The key's role may not do this.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [forbidden]}}}
    WriterNotAllowed:
      description: The writer is not the one for this, or the key does not hold it.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [writer_not_allowed]}}}
    NotFound:
      description: No such record within the key's reach.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [not_found]}}}
    MethodNotAllowed:
      description: The path does not take this method.
      headers:
        Allow: {required: true, schema: {type: string}}
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [method_not_allowed]}}}
    RequestTimeout:
      description: The body did not arrive in time.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [request_timeout]}}}
    LimitReached:
      description: The proposal has 100 repeats of this already. Retry under one key, not a new one each time.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [limit_reached]}}}
    BodyTooLarge:
      description: The body is over 1 MiB, or for a registration 8 MiB.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [body_too_large]}}}
    InvalidRequest:
      description: '`field` names what is wrong.'
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [invalid_request]}}}
    InvalidQuery:
      description: '`field` names the parameter that is wrong.'
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [invalid_request, invalid_status]}}}
    InternalError:
      description: A fault of Govern's. Its log has the cause.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [internal_error]}}}
    Unavailable:
      description: The database is away, or there is too much work. A write may have been stored, so repeat it under the same key.
      headers: &retryAfter
        Retry-After: {required: true, description: Seconds., schema: {type: integer}}
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem', properties: {code: {enum: [unavailable, overloaded]}}}
    Overloaded:
      description: Govern has no room for the request just now.
      headers: *retryAfter
      content:
        application/problem+json: *overloadedProblem

  schemas:
    Name:
      type: string
      minLength: 1
      maxLength: 255
      description: Any script, with no control characters and no space at either end.
    Status:
      description: Lowest first. A proposal has the highest among its facts.
      type: string
      enum: [proposed, failed, delivered, accepted, expired, rejected, executed]
    Outcome: {type: string, enum: [succeeded, failed]}
    Actor:
      description: Who did it, as the host sent it, in at most 4 KiB.
      oneOf: [type: string, {type: object, additionalProperties: *anyJSON}, type: 'null']
    Reference:
      description: It is kept as a string.
      oneOf: [type: string, {type: number, format: double}, type: 'null']

    Problem:
      type: object
      required: [type, title, status, code, detail]
      properties:
        type: {type: string, const: 'about:blank'}
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: Stable. Each response lists its own.}
        detail: {type: string, description: 'What is wrong, and what to do. For people.'}
        field: {type: string, description: The dotted path of the field at fault.}
        proposal_id: {<<: *id, description: The proposal that holds a reused idempotency key.}
      examples:
        - {type: 'about:blank', title: Unprocessable Entity, status: 422, code: invalid_request, detail: display.title is required, field: display.title}

    ProposalRequest:
      type: object
      required: [bot_profile_id, kind, display]
      additionalProperties: false
      properties:
        bot_profile_id: *name
        kind: *name
        idempotency_key: {type: [string, 'null'], maxLength: 255, description: Unique for a host and host tenant.}
        runtime_context: {$ref: '#/components/schemas/RuntimeContextRequest'}
        display:
          type: object
          description: What a reviewer reads. This and the next three reach the host as written.
          required: [title]
          additionalProperties: true
          properties:
            title: {type: string, minLength: 1}
        payload: {<<: &optionalObject {type: [object, 'null'], additionalProperties: *anyJSON}, description: The action's arguments.}
        context_snapshot: {<<: *optionalObject, description: What the agent saw.}
        review_payload: {<<: *optionalObject, description: 'Evidence for a reviewer, and never authority.'}
        metadata: {<<: *optionalObject, description: The agent's own. No host sees it.}
        expires_at: {type: [string, 'null'], format: date-time, description: Within a year. Send this or `expires_in`.}
        expires_in: {type: [number, 'null'], format: double, minimum: 0.001, description: Seconds. The default is the profile's.}

    RuntimeContextRequest:
      type: [object, 'null']
      additionalProperties: false
      properties:
        organization_slug: {type: [string, 'null'], description: Must be the key's workspace. It is never the host tenant.}
        host_context:
          type: [object, 'null']
          description: Passed on whole.
          additionalProperties: true
          properties:
            organization_slug: {type: [string, 'null'], minLength: 1, maxLength: 255, description: The host tenant.}
        host_organization_slug: {type: [string, 'null'], description: Accepted in place of `host_context.organization_slug`.}

    RuntimeContext:
      type: object
      required: [organization_slug, host_context, host_organization_slug]
      properties:
        organization_slug: {type: string, description: The workspace.}
        host_context: {<<: &object {type: object, additionalProperties: *anyJSON}, description: Its `organization_slug` is the host tenant.}
        host_organization_slug: {type: [string, 'null'], description: The host tenant again.}

    Delivery:
      type: object
      required: [contract_version, id, idempotency_key, status, kind, host, bot_profile_id, runtime_context, display, payload,
                 context_snapshot, review_payload, permit_required, created_at, expires_at]
      properties:
        <<: &delivered
          contract_version: {type: string, const: v1}
          id: *id
          idempotency_key: *name
          kind: *name
          host: *name
          bot_profile_id: *name
          runtime_context: {$ref: '#/components/schemas/RuntimeContext'}
          display: *object
          payload: *object
          context_snapshot: *object
          review_payload: {<<: *object, description: 'Evidence for a reviewer, and never authority.'}
          permit_required: {type: boolean}
          created_at: *time
          expires_at: *time
        status: {type: string, const: proposed}
      examples:
        - <<: &deliveredExample
            contract_version: v1
            id: &exampleID 01a2b7c4-0e52-7a19-b3f6-52c9d0e4417b
            idempotency_key: refund-order-7731
            kind: refund_order
            host: example_host
            bot_profile_id: operations_assistant
            runtime_context: &contextExample
              organization_slug: default
              host_context: {organization_slug: harbour-tickets}
              host_organization_slug: harbour-tickets
            display: *display
            payload: *payload
            context_snapshot: {}
            review_payload: *review
            permit_required: false
            created_at: '2027-03-06T08:15:00.250Z'
            expires_at: '2027-03-07T08:15:00.250Z'
          status: proposed

    Proposal:
      type: object
      required: [contract_version, id, idempotency_key, status, kind, host, bot_profile_id, runtime_context, display, payload,
                 context_snapshot, review_payload, permit_required, created_at, expires_at,
                 created_by, host_ref, decision, execution, discrepancies, delivery]
      properties:
        <<: *delivered
        status: {$ref: '#/components/schemas/Status'}
        metadata: {<<: *object, description: Absent for a host key.}
        created_by: {$ref: '#/components/schemas/KeyName'}
        host_ref: *optionalText
        decision:
          type: [object, 'null']
          description: The highest of the `accepted`, `expired` and `rejected` facts.
          required: [status, actor, reason, at]
          properties:
            status: {type: string, enum: [accepted, expired, rejected]}
            actor: {$ref: '#/components/schemas/Actor'}
            reason: *optionalText
            at: *time
        execution:
          type: [object, 'null']
          description: The first success that the host reported or, failing that, its last failure.
          required: [outcome, reason, at]
          properties:
            outcome: {$ref: '#/components/schemas/Outcome'}
            reason: *optionalText
            at: *time
        discrepancies: {type: array, description: The open kinds., items: {$ref: '#/components/schemas/DiscrepancyKind'}}
        delivery:
          type: object
          required: [state, attempts, next_attempt_at, last_error]
          properties:
            state: {type: string, enum: [pending, retrying, delivered, failed, stopped]}
            attempts: {type: integer}
            next_attempt_at: &optionalTime {type: [string, 'null'], format: date-time}
            last_error: {type: [string, 'null'], description: In Govern's words. It never quotes the sink.}
      examples:
        - <<: *deliveredExample
          status: accepted
          metadata: {run: run-52}
          created_by: {key_id: 01a2b7b1-7e20-7a44-b0c9-52d81f3e6a07, name: refund-bot}
          host_ref: review-88
          decision: {status: accepted, actor: mei, reason: null, at: &exampleTime '2027-03-06T08:41:07.000Z'}
          execution: null
          discrepancies: []
          delivery: {state: delivered, attempts: 1, next_attempt_at: null, last_error: null}

    Callback:
      type: object
      required: [action_proposal_lifecycle]
      additionalProperties: true
      properties:
        action_proposal_lifecycle:
          type: object
          description: Other fields are kept in the fact's `extra`.
          required: [status, writer]
          additionalProperties: true
          properties:
            status: {type: string, enum: [accepted, rejected, executed, expired]}
            writer: {type: string, enum: [surface, host]}
            proposal_id: {type: [string, 'null'], description: Must be the path's.}
            host_ref: {$ref: '#/components/schemas/Reference'}
            <<: &reported
              contract_version: {type: [string, 'null'], enum: [v1, null]}
              idempotency_key: {type: [string, 'null'], maxLength: 255, description: Unique in the proposal.}
              actor: {$ref: '#/components/schemas/Actor'}
              reason: *optionalText
              occurred_at: *optionalTime
              evidence: {<<: *anyJSON, description: Any JSON.}

    ReceiptRequest:
      type: object
      required: [outcome]
      additionalProperties: false
      properties:
        outcome: {$ref: '#/components/schemas/Outcome'}
        permit_id: &optionalID {type: [string, 'null'], format: uuid}
        <<: *reported

    Event:
      oneOf: [$ref: '#/components/schemas/Fact', $ref: '#/components/schemas/Receipt']
      discriminator:
        propertyName: type
        mapping: {fact: '#/components/schemas/Fact', receipt: '#/components/schemas/Receipt'}

    Fact:
      type: object
      required: [type, proposal_id, sequence, status, writer, recorded_at, key_id]
      properties:
        type: {type: string, const: fact}
        status: {$ref: '#/components/schemas/Status'}
        <<: &event
          proposal_id: *id
          sequence: {type: integer, minimum: 1, description: Counts the proposal's facts and receipts together.}
          writer: {type: string, enum: [tonetify, surface, host]}
          recorded_at: *time
          key_id: {<<: *optionalID, description: 'The key whose request caused it, if one did.'}
          idempotency_key: *name
          permit_id: *id
          actor: {$ref: '#/components/schemas/Actor'}
          reason: {type: string}
          occurred_at: *time
          evidence: {<<: *anyJSON, description: As the host sent it.}
          detail_omitted: {type: boolean, const: true, description: 'In a trace past 16 MiB: read what the host sent from the feed.'}
        host_ref: *name
        extra: {<<: *object, description: The host's other fields.}
      examples:
        - {type: fact, proposal_id: *exampleID, sequence: 3, status: accepted, writer: surface, recorded_at: *exampleTime,
           key_id: 01a2b7c0-11ab-7e44-9f20-6d1c8a35e702, idempotency_key: review-88-accepted, host_ref: review-88, actor: mei}

    Receipt:
      type: object
      required: [type, proposal_id, sequence, outcome, writer, recorded_at, key_id, idempotency_key]
      properties:
        type: {type: string, const: receipt}
        outcome: {$ref: '#/components/schemas/Outcome'}
        <<: *event

    Attempt:
      type: object
      required: [number, started_at, duration_ms]
      properties:
        number: {type: integer, minimum: 1}
        started_at: *time
        duration_ms: {type: integer}
        status_code: {type: integer, description: Absent if there was no answer.}
        error: {type: string, description: Absent if it delivered.}
        reply: {type: string, description: 'The first 2 KiB, with the host''s key blanked out. Absent for an agent key.'}

    DiscrepancyKind:
      type: string
      enum: [conflicting_decisions, executed_despite_rejection, executed_despite_expiry, accepted_despite_expiry,
             host_ref_mismatch, executed_without_permit, acceptance_overdue, execution_overdue, receipt_overdue]

    Discrepancy:
      type: object
      required: [id, proposal_id, kind, opened_at]
      properties:
        id: *id
        proposal_id: *id
        kind: {$ref: '#/components/schemas/DiscrepancyKind'}
        permit_id: *id
        opened_at: *time
        closed_at: *time
        resolved_by: {type: string, description: Absent if it closed itself.}
        note: {type: string}
      examples:
        - {id: 01a2b7d9-7c31-7f08-8e6a-94b2c05d1e3f, proposal_id: *exampleID, kind: conflicting_decisions, opened_at: *exampleTime}

    Trace:
      type: object
      required: [proposal, facts, attempts, permits, receipts, discrepancies, keys]
      properties:
        proposal: {$ref: '#/components/schemas/Proposal'}
        facts: {type: array, items: {$ref: '#/components/schemas/Fact'}}
        attempts: {type: array, items: {$ref: '#/components/schemas/Attempt'}}
        attempts_omitted: {type: integer, description: How many attempts a very long list leaves out.}
        permits: {type: array, items: {$ref: '#/components/schemas/Permit', not: {required: [credential]}}}
        receipts: {type: array, items: {$ref: '#/components/schemas/Receipt'}}
        discrepancies: {type: array, description: Closed ones too., items: {$ref: '#/components/schemas/Discrepancy'}}
        keys: {type: array, description: Those that wrote its facts and receipts., items: {$ref: '#/components/schemas/KeyName'}}

    KeyName:
      type: object
      required: [key_id, name]
      properties:
        key_id: *id
        name: {type: string, description: Empty if the key was given none.}

    KeyRequest:
      type: object
      description: An absent field sets no restriction.
      required: [role]
      additionalProperties: false
      properties:
        role: {type: string, enum: [agent, host, viewer]}
        name: {type: string}
        email: {type: string}
        host: {<<: *name, description: 'Required for a host key, and narrows a viewer.'}
        profile: {<<: *name, description: Narrows an agent or a host key.}
        tenant: {<<: *name, description: The only host tenant whose records it has.}
        writers: &keyWriters {type: array, minItems: 1, items: {type: string, enum: [surface, host]}}
        tools: {type: array, items: *name}
        expires_in: {type: number, format: double, description: Seconds.}

    AccessKey:
      type: object
      required: [id, name, role, workspace, created_at, expires_at, ends_at]
      properties:
        id: *id
        key: {type: string, description: 'The secret, shown only when it is made.'}
        name: {type: string}
        email: {type: string}
        role: {type: string, enum: [agent, host, viewer, admin]}
        workspace: *name
        host: *name
        bot_profile_id: *name
        host_tenant: *name
        writers: *keyWriters
        tools: {type: array, items: *name}
        created_at: *time
        expires_at: {<<: *optionalTime, description: The end that it was made with.}
        ends_at: {<<: *optionalTime, description: 'That, or an earlier revocation.'}

    GrantRequest:
      type: object
      description: An absent field sets no restriction.
      required: [host, kinds]
      additionalProperties: false
      properties: &granted
        host: *name
        kinds: {type: array, minItems: 1, items: *name}
        bot_profile_id: *optionalText
        host_tenant: *optionalText
        max_permits: {type: [integer, 'null'], minimum: 1}
        expires_at: *optionalTime

    Grant:
      type: object
      required: [id, host, kinds, bot_profile_id, host_tenant, max_permits, permits_used, permits_left, expires_at, revoked_at, created_at]
      properties:
        id: *id
        <<: *granted
        permits_used: {type: integer, minimum: 0, description: 'Issued, and not returned unredeemed.'}
        permits_left: {type: [integer, 'null'], minimum: 0}
        revoked_at: *optionalTime
        created_at: *time

    Permit:
      type: object
      required: [id, proposal_id, grant_id, state, issued_at, expires_at]
      properties:
        id: *id
        proposal_id: *id
        grant_id: *id
        state: {type: string, enum: [issued, redeemed, succeeded, failed, void]}
        issued_at: *time
        expires_at: *time
        redeemed_at: *time
        credential: {type: string, description: 'Shown only when the permit is issued, and good once.'}

    Redemption:
      type: object
      required: [permit_id, proposal_id, action]
      properties:
        permit_id: *id
        proposal_id: *id
        action:
          type: object
          required: [kind, payload, host_context]
          properties: {kind: *name, payload: *object, host_context: *object}
      examples:
        - permit_id: 01a2b7da-02c4-7d55-a1b7-e83f6c90d214
          proposal_id: *exampleID
          action: {kind: refund_order, payload: *payload, host_context: {organization_slug: harbour-tickets}}

    Registration: {$ref: registration.schema.json}

    ImportPlan:
      type: object
      required: [host, bot_profile_id, outcome, changes, waiting_deliveries, needs_host, needs_overlap, dry_run]
      properties:
        host: *name
        bot_profile_id: *name
        outcome: {type: string, enum: [created, replaced, unchanged]}
        changes: {type: array, items: {type: string}, description: For people.}
        waiting_deliveries: {type: integer}
        needs_host: {type: boolean}
        needs_overlap: {type: boolean}
        dry_run: {type: boolean}
      examples:
        - {host: example_host, bot_profile_id: operations_assistant, outcome: replaced, changes: [replace the key of action_proposal_sink],
           waiting_deliveries: 12, needs_host: true, needs_overlap: true, dry_run: true}

    Profile:
      type: object
      description: The registration's `bot_profile`, with what it inherited and these fields.
      required: [id, host, proposal_policy, capabilities, registration]
      additionalProperties: true
      properties:
        id: *name
        host: *name
        proposal_policy:
          type: object
          required: [expiry_writer, expires_in, require_host_tenant, kinds]
          properties:
            expiry_writer: {type: string, enum: [either, tonetify, host]}
            expires_in: {type: number, format: double}
            require_host_tenant: {type: boolean}
            kinds: {type: [array, 'null'], items: *name}
        capabilities: {<<: *object, description: 'As registered, but each binding has a `credential_id` and no `api_key_env`. A key with a tenant sees neither that nor the `url`.'}
        registration: {<<: *object, description: The envelope's other fields.}
      examples:
        - id: operations_assistant
          display_name: Ticket shop assistant
          host: example_host
          proposal_policy: {expiry_writer: either, expires_in: 604800, require_host_tenant: false, kinds: null}
          capabilities: *capabilities
          registration: {}

    ToolRequest:
      type: object
      required: [input]
      additionalProperties: false
      properties:
        input: {<<: *anyJSON, not: {type: 'null'}, description: Any JSON. It reaches the tool as written.}
        version: {$ref: '#/components/schemas/Reference', description: 'If given, it must be the binding''s.'}
        runtime_context: {$ref: '#/components/schemas/RuntimeContextRequest'}

    ToolCall:
      type: object
      required: [contract_version, invocation_id, tool, version, runtime_context, input]
      properties:
        contract_version: {type: string, const: v1}
        invocation_id: *id
        tool: *name
        version: *optionalText
        runtime_context: {$ref: '#/components/schemas/RuntimeContext'}
        input: {<<: *anyJSON, description: As the agent wrote it.}
      examples:
        - {contract_version: v1, invocation_id: 01a2b7c3-90f2-7b61-a4d8-0c5e21f7b3aa, tool: event_advisor, version: '1',
           runtime_context: *contextExample, input: {event: typhoon-night}}

    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [alive, ready, unavailable]}
        reason: {type: string}
