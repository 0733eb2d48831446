package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/chaperone/chaperone/cdpbridge"
)

// frame is guarded by the window's lock.
type frame struct {
	id     cdp.FrameID
	parent cdp.FrameID
	loader cdp.LoaderID
	url    string
	failed bool
	// page is the document's own world, and world is ours.
	page, world *world
	// namedIn is the parent's world that knows which element shows this frame.
	namedIn *world
}

// world is one JavaScript context of one document.
type world struct {
	tab       *tab
	frame     *frame
	session   *cdpbridge.Session
	sessionID string
	id        runtime.ExecutionContextID
	unique    string
	origin    string
	number    int
	// heard is the end of the refs that this world reported.
	heard int
}

// refRange says which world gave out the refs from first to before end.
type refRange struct {
	first, end int
	world      *world
}

var errGone = &Refusal{Stale, "the page has changed; take a new snapshot"}

func isWeb(address string) bool {
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}

func (t *tab) frame(id cdp.FrameID) *frame {
	if t.frames[id] == nil {
		t.frames[id] = &frame{id: id}
	}
	return t.frames[id]
}

func (t *tab) navigated(from *cdp.Frame) {
	f := t.frame(from.ID)
	f.loader, f.url, f.failed = from.LoaderID, from.URL+from.URLFragment, from.UnreachableURL != ""
	if f.failed {
		f.url = from.UnreachableURL
	}
	if from.ParentID != "" {
		f.parent = from.ParentID
	} else if f.parent == "" {
		t.top = f
	}
}

// learnFrames fills in the frames that were there before the debugger. Events that came since are newer.
func (t *tab) learnFrames(tree *page.FrameTree) {
	if t.frame(tree.Frame.ID).loader == "" {
		t.navigated(tree.Frame)
	}
	for _, child := range tree.ChildFrames {
		t.learnFrames(child)
	}
}

func (t *tab) dropFrame(id cdp.FrameID) {
	if f := t.frames[id]; f != nil {
		f.page, f.world = nil, nil
	}
	delete(t.frames, id)
	delete(t.waits, string(id))
	t.dropChildren(id)
}

func (t *tab) dropChildren(id cdp.FrameID) {
	for _, child := range t.frames {
		if child.parent == id {
			t.dropFrame(child.id)
		}
	}
}

func (t *tab) dropWorlds(match func(*world) bool) {
	for _, f := range t.frames {
		if f.page != nil && match(f.page) {
			f.page = nil
		}
		if f.world != nil && match(f.world) {
			f.world = nil
		}
	}
	t.w.refs = slices.DeleteFunc(t.w.refs, func(r refRange) bool { return r.world.frame.world != r.world })
}

// readable says whether the model may see a frame: its document, and all above it, are on allowed hosts.
func (t *tab) readable(f *frame) bool {
	if f == nil || f.failed {
		return false
	}
	judge := t.w.options.Judge
	switch {
	case isWeb(f.url):
		if !judge.MayRead(f.url) {
			return false
		}
	case f.page != nil && isWeb(f.page.origin):
		// A blank or blob document belongs to whoever made it.
		if !judge.MayRead(f.page.origin) {
			return false
		}
	case f == t.top:
		return f.url == "about:blank"
	}
	return f == t.top || t.readable(t.frames[f.parent])
}

func hostOf(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		return parsed.Host
	}
	scheme, _, _ := strings.Cut(address, ":")
	return scheme + ":"
}

// worldOf returns our world in a frame that the model may see, waiting for one that is being made.
func (t *tab) worldOf(ctx context.Context, pick func() *frame, patience time.Duration) (*world, error) {
	var found *world
	var why error
	giveUp := time.Now().Add(patience)
	err := t.w.await(ctx, func() time.Time {
		f := pick()
		switch {
		case t.usable.Err() != nil:
			why = context.Cause(t.usable)
		case f != nil && f.failed:
			why = refuse(Unfit, "%s did not load", hostOf(f.url))
		case f != nil && f.url != "" && !t.readable(f):
			why = refuse(OffLimits, "the tab is on %s, which is not an allowed host", hostOf(f.url))
		case f == nil || f.url == "" || f.world == nil:
			why = errGone
			return giveUp
		default:
			found, why = f.world, nil
		}
		return time.Time{}
	})
	if err != nil {
		return nil, err
	}
	return found, why
}

func (t *tab) topWorld(ctx context.Context) (*world, error) {
	return t.worldOf(ctx, func() *frame { return t.top }, 2*time.Second)
}

func (t *tab) frameWorld(ctx context.Context, id cdp.FrameID) (*world, error) {
	return t.worldOf(ctx, func() *frame { return t.frames[id] }, 0)
}

// parent returns our world in the frame above, or nil at the top.
func (wd *world) parent(ctx context.Context) (*world, error) {
	wd.tab.w.mu.Lock()
	id := wd.frame.parent
	wd.tab.w.mu.Unlock()
	if id == "" {
		return nil, nil
	}
	above, err := wd.tab.frameWorld(ctx, id)
	if err != nil {
		return nil, err
	}
	return above, above.nameFrames(ctx)
}

type object = map[string]any

func (wd *world) start(function string, call object, nodes ...runtime.RemoteObjectID) *cdpbridge.Pending {
	value, _ := json.Marshal(call) // Plain data only.
	arguments := []*runtime.CallArgument{{Value: value}}
	for _, node := range nodes {
		arguments = append(arguments, &runtime.CallArgument{ObjectID: node})
	}
	return send(wd.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		FunctionDeclaration: function, UniqueContextID: wd.unique, Arguments: arguments,
		ReturnByValue: new(true), AwaitPromise: new(true),
	})
}

func (wd *world) startPage(name string, args any) *cdpbridge.Pending {
	return wd.start(scripts().callPage, object{"name": name, "args": args})
}

func (wd *world) startCall(name string, args any, nodes ...runtime.RemoteObjectID) *cdpbridge.Pending {
	return wd.start(scripts().callWorld, object{"name": name, "args": args}, nodes...)
}

// returned awaits a script's return value.
func (wd *world) returned(ctx context.Context, pending *cdpbridge.Pending, value any) error {
	var result runtime.CallFunctionOnResult
	err := wd.tab.wait(ctx, pending, &result)
	if _, refused := errors.AsType[*cdpbridge.ProtocolError](err); refused {
		return errGone
	}
	if err != nil {
		return err
	}
	if failure := result.ExceptionDetails; failure != nil {
		text := failure.Text
		if failure.Exception != nil {
			text, _, _ = strings.Cut(failure.Exception.Description, "\n")
		}
		return fmt.Errorf("the page could not be read: %.200s", text)
	}
	return cdpbridge.Decode(result.Result.Value, value)
}

// callPage calls page.js. Its answers are the page's word, and no more.
func (wd *world) callPage(ctx context.Context, name string, args, value any) error {
	return wd.returned(ctx, wd.startPage(name, args), &struct {
		Value any `json:"value"`
	}{value})
}

// finish awaits a call to world.js, and returns the next free ref.
func (wd *world) finish(ctx context.Context, pending *cdpbridge.Pending, value any) (int, error) {
	var text string
	if err := wd.returned(ctx, pending, &text); err != nil {
		return 0, err
	}
	reply := struct {
		Value   any    `json:"value"`
		Next    int    `json:"next"`
		Refusal Kind   `json:"refusal"`
		Message string `json:"message"`
	}{Value: value}
	if err := json.Unmarshal([]byte(text), &reply); err != nil {
		return 0, err
	}
	if reply.Refusal != "" {
		return 0, &Refusal{reply.Refusal, reply.Message}
	}
	return reply.Next, nil
}

func (wd *world) call(ctx context.Context, name string, args, value any) error {
	_, err := wd.finish(ctx, wd.startCall(name, args), value)
	return err
}

// callNumbering makes a call that may give out refs.
func (wd *world) callNumbering(ctx context.Context, name string, args, value any) error {
	w := wd.tab.w
	first := w.NextRef()
	call := object{"name": name, "args": args, "numbers": object{"next": first, "heard": wd.heard}}
	end, err := wd.finish(ctx, wd.start(scripts().callWorld, call), value)
	if err != nil || end == first {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.nextRef, wd.heard = end, end
	if last := len(w.refs) - 1; last >= 0 && w.refs[last].world == wd {
		w.refs[last].end = end
	} else {
		w.refs = append(w.refs, refRange{first, end, wd})
	}
	return nil
}

// handNode gives world.js a node that only CDP could find.
func (wd *world) handNode(ctx context.Context, name string, args any, node cdp.BackendNodeID) error {
	var resolved dom.ResolveNodeResult
	pending := send(wd.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: node, ExecutionContextID: wd.id})
	if err := wd.tab.wait(ctx, pending, &resolved); err != nil {
		return err
	}
	defer send(wd.session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: resolved.Object.ObjectID})
	_, err := wd.finish(ctx, wd.startCall(name, args, resolved.Object.ObjectID), nil)
	return err
}

// nameFrames tells the world which of its elements shows which child frame.
func (wd *world) nameFrames(ctx context.Context) error {
	t := wd.tab
	owners := map[*frame]*cdpbridge.Pending{}
	t.w.mu.Lock()
	for _, child := range t.frames {
		if child.parent == wd.frame.id && child.namedIn != wd {
			owners[child] = send(wd.session, dom.GetFrameOwner, dom.GetFrameOwnerParams{FrameID: child.id})
		}
	}
	t.w.mu.Unlock()
	for child, pending := range owners {
		var owner dom.GetFrameOwnerResult
		err := t.wait(ctx, pending, &owner)
		if err == nil {
			err = wd.handNode(ctx, "nameFrame", object{"frame": child.id}, owner.BackendNodeID)
		}
		// A frame that went away meanwhile needs no name.
		if _, gone := errors.AsType[*cdpbridge.ProtocolError](err); err != nil && !gone {
			return err
		}
		t.w.update(func() { child.namedIn = wd })
	}
	return nil
}

// openShadowRoots asks CDP about the elements that a walk suspected, and reports whether one had a closed root.
func (wd *world) openShadowRoots(ctx context.Context) (bool, error) {
	const group = "suspects"
	defer send(wd.session, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: group})
	type node struct {
		Value struct {
			Mode          string            `json:"mode"`
			BackendNodeID cdp.BackendNodeID `json:"backendNodeId"`
			ShadowRoot    *node             `json:"shadowRoot"`
		} `json:"value"`
	}
	var reply struct {
		Result struct {
			Deep struct {
				Value []node `json:"value"`
			} `json:"deepSerializedValue"`
		} `json:"result"`
	}
	pending := send(wd.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		FunctionDeclaration: scripts().takeSuspects, UniqueContextID: wd.unique, ObjectGroup: group,
		SerializationOptions: &runtime.SerializationOptions{
			Serialization: "deep", AdditionalParameters: []byte(`{"includeShadowTree":"all","maxNodeDepth":0}`),
		},
	})
	if err := wd.tab.wait(ctx, pending, &reply); err != nil {
		return false, err
	}
	opened := false
	for _, host := range reply.Result.Deep.Value {
		if root := host.Value.ShadowRoot; root != nil && root.Value.Mode == "closed" {
			if err := wd.handNode(ctx, "addClosedRoot", nil, root.Value.BackendNodeID); err != nil {
				return false, err
			}
			opened = true
		}
	}
	return opened, nil
}
