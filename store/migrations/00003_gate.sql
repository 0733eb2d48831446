-- +goose Up
-- The gate's rule that decided, and the answers that a card offers. null offers what its kind did before.
ALTER TABLE approvals ADD COLUMN rule TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN offers TEXT NOT NULL DEFAULT 'null';
ALTER TABLE requests ADD COLUMN rule TEXT NOT NULL DEFAULT '';
