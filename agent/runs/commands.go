package runs

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/chaperone/chaperone/agent"
	"github.com/chaperone/chaperone/store"
)

// Pause lets an action under way finish, withdraws a pending card, and returns
// once the run is paused. The run keeps its tabs and frees its slot.
func (m *Manager) Pause(ctx context.Context, id string) error {
	return m.command(ctx, id, func(r *run, row store.Run) error { return r.pause(ctx, row) })
}

func (r *run) pause(ctx context.Context, row store.Run) error {
	if l := r.currentLeg(); l != nil {
		l.pause()
		if err := l.wait(ctx); err != nil {
			return err
		}
		var err error
		if row, err = r.m.store.Run(ctx, r.id); err != nil {
			return err
		}
	}
	if row.State.Ended() {
		return wrongState(row, "paused")
	}
	r.setExternalPaused(true)
	if row.State != store.RunPaused {
		if err := r.setState(store.RunPaused, "you paused the run"); err != nil {
			return err
		}
	}
	return r.m.store.VoidRun(ctx, r.id, store.Stale, "the run was paused")
}

// TakeOver pauses the run and gives its tab to the person, unguarded and unwatched, until Resume.
func (m *Manager) TakeOver(ctx context.Context, id string) error {
	return m.command(ctx, id, func(r *run, row store.Run) error {
		s := r.currentSession()
		if s == nil {
			return noTab(id)
		}
		if err := r.pause(ctx, row); err != nil {
			return err
		}
		if err := s.Lend(ctx); err != nil {
			return err
		}
		if err := r.setState(store.RunPaused, "you have the tab; resume the run when you are done"); err != nil {
			return err
		}
		return s.Focus(ctx)
	})
}

// Resume queues a paused run again. It restores the tab's rules and looks at the page afresh.
func (m *Manager) Resume(ctx context.Context, id string) error {
	return m.command(ctx, id, func(r *run, row store.Run) error {
		if row.State != store.RunPaused {
			return wrongState(row, "resumed")
		}
		if row.Kind == KindTask {
			// A leg that paused by itself may have stored that state after this command looked for it.
			if err := r.awaitEnding(ctx); err != nil {
				return err
			}
			return r.enqueue("The run was paused, and the user may have changed the page.", nil)
		}
		if s := r.currentSession(); s != nil {
			if err := s.Reclaim(ctx); err != nil {
				return err
			}
		}
		r.setExternalPaused(false)
		return r.setState(store.RunRunning, "")
	})
}

// Stop ends the run at once, and returns when its tabs are closed. Stopping an ended run does nothing.
func (m *Manager) Stop(ctx context.Context, id string) error {
	return m.using(id, func(r *run) error {
		// This does not wait behind another command.
		r.interrupt()
		return m.command(context.WithoutCancel(ctx), id, func(r *run, _ store.Run) error { return r.stop() })
	})
}

func (r *run) interrupt() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leg != nil {
		r.leg.cancel(agent.ErrStopped)
	}
	if r.external != nil {
		r.external.halt(agent.ErrStopped)
	}
}

func (r *run) stop() error {
	r.interrupt()
	if l := r.currentLeg(); l != nil {
		<-l.done
	}
	r.dropExternal()
	row, err := r.m.store.Run(context.Background(), r.id)
	if err == nil && !row.State.Ended() {
		r.end(store.RunStopped, agent.ErrStopped.Error(), nil)
	}
	return err
}

// StopAll stops every run that has not ended.
func (m *Manager) StopAll(ctx context.Context) error {
	unfinished, err := m.unfinished(ctx)
	// Newest first, so that no queued run gets the slot of one just stopped.
	for _, row := range unfinished {
		_ = m.using(row.ID, func(r *run) error { r.interrupt(); return nil })
	}
	errs := make([]error, len(unfinished))
	var stopping sync.WaitGroup
	for i, row := range unfinished {
		stopping.Go(func() { errs[i] = m.Stop(ctx, row.ID) })
	}
	stopping.Wait()
	return errors.Join(append(errs, err)...)
}

// FollowUp adds an instruction to a task. If the run has ended, it is queued
// again with its history and fresh budgets; a paused run stays paused.
func (m *Manager) FollowUp(ctx context.Context, id, text string) error {
	if text = strings.TrimSpace(text); text == "" || len(text) > maxTextBytes {
		return invalid("text", "a follow-up needs some text, and may have %d bytes", maxTextBytes)
	}
	step := store.Step{Kind: store.StepUser, Tool: followUpTool, Text: m.redact(text)}
	return m.command(ctx, id, func(r *run, row store.Run) error {
		if row.Kind != KindTask {
			return conflict("run %s is driven by its client, and takes no follow-up", id)
		}
		if taken, err := r.instructLeg(step); taken {
			return err
		}
		if err := r.awaitEnding(ctx); err != nil {
			return err
		}
		row, err := m.store.Run(ctx, id)
		if err != nil {
			return err
		}
		if !row.State.Ended() {
			return r.addStep(step)
		}
		return r.reopen(row, step)
	})
}

// instructLeg stores the follow-up and passes it on, if a leg is at work.
func (r *run) instructLeg(step store.Step) (taken bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leg == nil || r.leg.ending {
		return false, nil
	}
	if err = r.addStep(step); err == nil && r.leg.agent != nil {
		r.leg.agent.Instruct(step.Text, false)
	}
	return true, err
}

func (r *run) reopen(row store.Run, step store.Step) error {
	s, err := SpecOf(row)
	if err != nil {
		return err
	}
	if _, err := r.m.ready(s); err != nil {
		return err
	}
	step.Status = reopened
	if err := r.addStep(step); err != nil {
		return err
	}
	return r.enqueue("", func(row *store.Run) { row.Answer, row.Data, row.GoalMet, row.Criteria = "", nil, nil, nil })
}

// RunAgain starts a new run with the spec of an earlier task.
func (m *Manager) RunAgain(ctx context.Context, id string) (store.Run, error) {
	row, err := m.store.Run(ctx, id)
	if err != nil {
		return store.Run{}, err
	}
	if row.Kind != KindTask {
		return store.Run{}, conflict("run %s was driven by its client, and only that can run it again", id)
	}
	s, err := SpecOf(row)
	if err != nil {
		return store.Run{}, err
	}
	s.Tab = 0
	return m.Start(ctx, row.Actor, "", s)
}
