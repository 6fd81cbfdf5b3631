package postgres

import "context"

// Pipeline is a transaction as the queries see it.
type Pipeline = *pipeline

func (p Pool) InPipeline(ctx context.Context, fn func(Pipeline) error) error {
	return p.inPipeline(ctx, fn)
}

func (p *pipeline) CommitWithNextQuery() { p.closing = true }
