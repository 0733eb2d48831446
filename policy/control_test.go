package policy

import (
	"strings"
	"testing"
)

func button(name string) Control { return Control{Role: "button", Tag: "button", Name: name} }

func wantClass(t *testing.T, g Gesture, c Control, want Class) {
	t.Helper()
	if got, reason := Classify(g, c); got != want || reason == "" {
		t.Errorf("%s %q (hints %q, nearby %q): got %s (%s), want %s", g, c.Name, c.Hints, c.Nearby, got, reason, want)
	}
}

// These were written beside the word lists, so they guard against regressions and measure nothing.
func TestButtonWords(t *testing.T) {
	for class, names := range map[Class]string{
		Delete: `Delete|DELETE FOREVER|Del` + "\u200b" + `ete|Ｄｅｌｅｔｅ|🗑|Delete comment|Delete order|Move to trash|Send to trash|Empty trash|Clear browsing history|Revoke token|Remove member|
			Delete saved search|No, delete it|Delete without saving|Delete selection|Endgültig löschen|Download löschen|Papierkorb leeren|Supprimer le commentaire|Vider la corbeille|Borrar|Excluir arquivo|
			Elimina definitivamente|Reactie verwijderen|Удалить комментарий|Очистить корзину|コメントを削除|履歴を削除|ゴミ箱を空にする|删除评论|清空回收站|永久刪除`,
		Purchase: `Pay $12.00|Buy now|Place your order|Confirm and pay|View and pay|Review & order|Book now|Transfer|Send money|Submit payment|Subscribe for $9/month|Upgrade to Pro|Complete purchase|
			Zahlungspflichtig bestellen|Ohne Anmeldung kaufen|Überweisung ausführen|Valider ma commande|Realizar pedido|Finalizar compra|Conferma l'ordine|Bestelling plaatsen|Оформить заказ|注文を確定する|今すぐ買う|提交订单|立即支付`,
		Post: `Send|Post|Publish|Comment|Add comment|Reply all|Save and publish|Submit review|Share|Veröffentlichen|Répondre|Enviar mensaje|Compartilhar|Pubblica|Versturen|Оставить отзыв|送信|この内容で送信|投稿する|发表评论|發佈`,
		Account: `Change email|Update password|Close account|Delete my account|Disable two-factor authentication|Cancel subscription|Transfer ownership|Passwort ändern|Konto löschen|Modifier l'adresse e-mail|
			Cambiar contraseña|Alterar senha|Elimina account|Wachtwoord wijzigen|Сменить пароль|パスワードを変更|退会する|注销账号|修改密码`,
		Write:  `Cancel order|Archive|Merge pull request|Approve|Sign out|Bestellung stornieren|Annuler la commande|Отменить заказ|注文をキャンセル|取消订单`,
		Bypass: `I'm not a robot|Verify you are human|Accept the Risk and Continue|Ich bin kein Roboter|Я не робот|私はロボットではありません`,
		Read: `|Save|Create|Cancel|Close|Next|Remove filter|Clear all filters|Clear search|Clear|Order history|Sort order|Order by date|Order #1042|Post code|Show deleted items|Deleted items|How to pay|Payment methods|
			PayPal fees|Sender|Comments (3)|Don't delete|Do not send|Undo send|Keep my subscription|Add to cart|Account settings|Close account menu|Show password|Download archive|Edit comment|Accept all cookies|
			Filter entfernen|Bestellverlauf|Nicht löschen|Abbrechen|Effacer les filtres|Historique des commandes|Ne pas supprimer|Borrar filtros|Ordenar por precio|No eliminar|Limpar filtros|Ordina per prezzo|Posta in arrivo|
			Filters wissen|Сбросить фильтры|Не удалять|История заказов|注文履歴|削除しない|フィルターを削除|送信済み|コメントを表示|キャンセル|购买记录|清除筛选|已删除|不删除|查看评论|取消`,
	} {
		for name := range strings.SplitSeq(names, "|") {
			wantClass(t, Click, button(strings.TrimSpace(name)), class)
		}
	}
}

func TestWordsOfLinksAndChoicesDoNotRaise(t *testing.T) {
	const title = "Delete button does not send payment"
	wantClass(t, Click, Control{Role: "link", Tag: "a", Name: title, Href: app + "/issues/1"}, Read)
	wantClass(t, Click, Control{Role: "link", Tag: "a", Name: "Captcha fails to load", Href: app + "/issues/2"}, Read)
	wantClass(t, Click, Control{Role: "checkbox", Tag: "input", InputType: "checkbox", Name: title}, Read)
	wantClass(t, Click, Control{Role: "tab", Name: "Publish"}, Read)
	wantClass(t, Hover, button("Delete"), Read)
	for _, href := range []string{"", "#", app + "/notes#", "javascript:void(0)"} {
		wantClass(t, Click, Control{Role: "link", Tag: "a", Name: "Delete", Href: href}, Delete)
	}
	wantClass(t, Click, Control{Role: "link", Name: "Delete", Href: app + "/notes/1", Hints: "data-method=delete"}, Delete)
	wantClass(t, Click, Control{Tag: "div", Name: "Delete"}, Delete)
}

func TestTheNameOfAThingIsNoDeed(t *testing.T) {
	for _, c := range []Control{{Tag: "path", Role: "img"}, {Tag: "rect", Role: "button"}, {Tag: "div", Role: "clickable"}, {Role: "graphics-symbol"}} {
		c.Name = "Rent share"
		wantClass(t, Click, c, Read)
		c.Name = "Pay rent"
		wantClass(t, Click, c, Purchase)
	}
	wantClass(t, Click, Control{Tag: "div", Role: "clickable", Name: "Book flight"}, Purchase)
	wantClass(t, Click, button("Share post"), Post)
}

func TestIcons(t *testing.T) {
	for hints, class := range map[string]Class{
		"btn octicon-trash": Delete, "deleteRow": Delete, "fa fa-paper-plane": Post, "buy-now": Purchase, "icon-gear": Read, "delete-filter": Read, "g-recaptcha": Bypass,
	} {
		wantClass(t, Click, Control{Role: "button", Hints: hints}, class)
	}
	wantClass(t, Click, Control{Role: "button", Name: "Usuń", Hints: "icon-trash"}, Delete)
	wantClass(t, Click, Control{Role: "button", Name: "Cancel", Hints: "delete-dialog"}, Read)
}

func TestAConfirmationTakesItsDialogsClass(t *testing.T) {
	for _, c := range []struct {
		name, text string
		class      Class
		confirms   bool
	}{
		{"Yes", "Delete this post? You cannot share it afterwards.", Delete, true},
		{"Confirm", "Deleting a label removes it from all issues. Continue?", Delete, true},
		{"OK", "Your card will be charged $20. Continue?", Purchase, true},
		{"Ja", "Die Datei wird endgültig gelöscht.", Delete, true},
		{"确定", "确定要删除这条评论吗？", Delete, true},
		{"Delete", "Sure?", Delete, true},
		{"Yes, cancel it", "Cancel this order?", Write, true},
		{"OK", "The file was deleted.", Read, true},
		{"Accept", "We use cookies and share data. Do you agree?", Read, true},
		{"Cancel", "Delete this post?", Read, false},
		{"No", "Delete this post?", Read, false},
		{"Don't delete", "Delete this post?", Read, false},
	} {
		control := button(c.name)
		control.InDialog, control.Nearby = true, c.text
		wantClass(t, Click, control, c.class)
		if got := IsConfirmation(control); got != c.confirms {
			t.Errorf("IsConfirmation(%q) = %v", c.name, got)
		}
	}
	wantClass(t, AcceptDialog, Control{Name: "Really delete selected item(s)?"}, Delete)
	wantClass(t, AcceptDialog, Control{Name: "Message sent."}, Read)
	wantClass(t, AcceptDialog, Control{Name: "Leave site? Changes you made may not be saved."}, Read)
}

func TestSubmits(t *testing.T) {
	for _, c := range []struct {
		name, request, role string
		want                Class
	}{
		{"Save", "POST /notes text=a", "", Write},
		{"", "POST /notes text=a", "", Write},
		{"Go on", "GET /notes q=a", "", Read},
		{"Delete", "GET /notes id=1", "", Delete},
		{"Search", "POST /notes q=a", "", Read},
		{"Enviar", "POST /notes q=a", "search", Read},
		{"Delete", "POST /notes q=a", "search", Delete},
		{"Search", "POST /notes/1/delete", "search", Delete},
		{"Save", "POST /search q=a", "", Write},
		{"Preview", "POST /doku.php " + editor + "&do[preview]=1", "", Read},
		{"Cancel", "POST /doku.php " + editor + "&do[cancel]=1", "", Read},
		{"Save", "POST /doku.php " + editor + "&do[save]=1", "", Write},
		{"Edit", "POST /doku.php do=edit&range=1-9", "", Read},
		{"Show preview", "POST /index.php?title=Home&action=submit text=a&wpPreview=Show+preview", "", Read},
		{"Show preview", "POST /posts/7/edit text=a", "", Write},
		{"Go", "POST /users/list who=7&what=3&button=Go", "", Write},
		{"Save draft", "POST /posts text=a", "", Write},
		{"Save", "POST /posts text=a&status=draft", "", Write},
		{"Save", "POST /posts text=a&status=public", "", Post},
		{"Cancel", "POST /orders/5/cancel", "", Write},
		{"Continue", "POST /step3 cardnumber=4111111111111111", "", Purchase},
		{"Save", "POST /user/settings/account password=a&new_password=b", "", Account},
		{"Sign in", "POST /session user=a&password=b", "", Write},
	} {
		p := sent(Navigation, c.request)
		control := button(c.name)
		if last := len(p.Fields) - 1; last >= 0 && (p.Fields[last].Value == "1" && strings.HasPrefix(p.Fields[last].Name, "do[") || p.Fields[last].Value == c.name) {
			control.FieldName = p.Fields[last].Name
		}
		control.Submits, control.Form = true, &Form{Method: p.Method, Action: p.URL, Role: c.role, Fields: p.Fields}
		wantClass(t, Click, control, c.want)
		wantClass(t, Press, control, c.want)
	}
	enter := Control{Role: "textbox", Name: "Search for a note to delete", Submits: true, Form: &Form{Method: "post", Action: app + "/notes"}}
	wantClass(t, Press, enter, Write)
}

func TestSecretFields(t *testing.T) {
	for _, c := range []Control{
		{Secret: true}, {InputType: "password"}, {Autocomplete: "billing cc-number"}, {Autocomplete: "one-time-code"}, {FieldName: "user[otp]"},
		{Name: "Card number"}, {Name: "Kennwort"}, {Name: "Код из СМС"}, {Name: "短信验证码"},
	} {
		c.Role = "textbox"
		wantClass(t, Type, c, Credential)
		wantClass(t, Press, c, Credential)
		wantClass(t, Click, c, Read)
	}
	for _, name := range []string{"Post code", "Comment", "Delete reason", "Search passwords", "API key name", "Promo code"} {
		wantClass(t, Type, Control{Role: "textbox", Name: name}, Read)
	}
	wantClass(t, Upload, Control{Tag: "input", InputType: "file"}, Write)
}

func TestChallenges(t *testing.T) {
	wantClass(t, Click, Control{Role: "checkbox", Name: "I'm not a robot"}, Bypass)
	wantClass(t, Type, Control{Role: "textbox", FieldName: "captcha_answer"}, Bypass)
	wantClass(t, Click, Control{Role: "link", Name: "Proceed to example.com (unsafe)", Href: app}, Bypass)
	wantClass(t, Click, Control{Role: "button", Name: "Continue", Title: "Privacy error"}, Bypass)
	wantClass(t, Click, Control{Role: "button", Name: "Back to safety", Title: "Privacy error"}, Read)
	wantClass(t, Click, Control{Role: "button", Name: "Labels", Title: "Certificate error on login · Issue 4"}, Read)
}

func TestVerdicts(t *testing.T) {
	// In the order read, write, delete, post, account, purchase, credential, bypass.
	for _, c := range []struct {
		confirm Confirm
		want    []Verdict
	}{
		{Confirm{}, []Verdict{Allow, Ask, Ask, HandOver, HandOver, HandOver, HandOver, HandOver}},
		{Confirm{Permit: []Class{Post, Credential, Bypass}}, []Verdict{Allow, Ask, Ask, Ask, HandOver, HandOver, HandOver, HandOver}},
		{Confirm{ReadOnly: true, Permit: []Class{Post}}, []Verdict{Allow, Refuse, Refuse, Refuse, Refuse, Refuse, Refuse, Refuse}},
		{Confirm{AskAlways: true}, []Verdict{Ask, Ask, Ask, HandOver, HandOver, HandOver, HandOver, HandOver}},
	} {
		for i, class := range []Class{Read, Write, Delete, Post, Account, Purchase, Credential, Bypass} {
			if got := c.confirm.Decide(class); got != c.want[i] {
				t.Errorf("%+v, %s: got %v", c.confirm, class, got)
			}
		}
		if got := c.confirm.Decide("typo"); got != Refuse {
			t.Errorf("an unknown class got %v", got)
		}
		if valid := len(c.confirm.Permit) == 0; (c.confirm.Validate() == nil) != valid {
			t.Errorf("%+v: Validate gave %v", c.confirm, c.confirm.Validate())
		}
	}
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		approved, other Class
		want            bool
	}{
		{Write, Write, true}, {Write, Delete, false}, {Delete, Write, true}, {Delete, Post, false}, {Post, Delete, true},
		{Purchase, Post, false}, {Purchase, Account, false}, {Account, Post, false}, {Purchase, Purchase, true}, {Bypass, "typo", false}, {"", Read, false},
	} {
		if got := c.approved.Covers(c.other); got != c.want {
			t.Errorf("%s covers %s: got %v", c.approved, c.other, got)
		}
	}
}
