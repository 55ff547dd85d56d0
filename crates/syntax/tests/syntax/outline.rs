use firstpass_syntax::{Language, Outline, get_language_family};

/// `expected` has an entry for each symbol: kind, name, lines, supertypes, and `;` for no body.
fn assert_symbols(path: &str, text: &str, expected: &str) {
    let outline = Outline::parse(path, text);
    let described = outline.symbols.iter().map(|it| {
        let supertypes: String = it.supertypes.iter().map(|name| format!(" <{name}")).collect();
        let (name, body) = (outline.format_qualified_name(it), if it.has_body { "" } else { ";" });
        format!("{:?} {name} {}-{}{supertypes}{body}", it.kind, it.start_line, it.end_line)
    });
    let expected: Vec<_> = expected.split([',', '\n']).map(str::trim).collect();
    assert_eq!(described.collect::<Vec<_>>(), expected, "{path}");
    let windows = text.replace('\n', "\r\n");
    assert_eq!(Outline::parse(path, &windows), outline, "{path} with a BOM and CRLF");
}

#[test]
fn python() {
    let text = "LIMIT = 3  # trailing
class Cart(base.Model, Generic[T], metaclass=Meta):
    size: int = 0

    # Adds up.
    @cached(
        1)
    async def total(self):
        local = 1
        def inner(): pass
        return local
double = lambda a: a * 2
";
    let expected = "Value LIMIT 1-1, Type Cart 2-11 <Model <Generic, Value Cart.size 3-3
        Function Cart.total 5-11, Function total.inner 10-10, Function double 12-12";
    assert_symbols("a.py", text, expected);
    let outline = Outline::parse("a.py", text);
    let enclosing_symbols: Vec<_> =
        outline.iter_enclosing_symbols(10).map(|it| (&*it.name, it.name_line)).collect();
    assert_eq!(enclosing_symbols, [("inner", 10), ("total", 8), ("Cart", 2)]);
    assert_symbols("bin/tool", "#!/usr/bin/env python3\n\ndef main(): pass", "Function main 3-3");
}

#[test]
fn java() {
    let text = "/** Doc. */
class A<T> extends B<T> implements C, d.E {
  int x, y;
  static { int local = 1; }
  @Override
  A() { int local; }
  interface I extends J { void f(); }
  enum K { ONE }
}";
    let expected = "Type A 1-9 <B <C <E, Value A.x 3-3, Value A.y 3-3, Function A.A 5-6
        Type A.I 7-7 <J, Function I.f 7-7;, Type A.K 8-8, Value K.ONE 8-8";
    assert_symbols("A.java", text, expected);
}

#[test]
fn go() {
    let text = "package a
const (
\t// Doc.
\tA = iota
)
type S[T any] struct { *io.Reader; n int }
type I interface { Closer; Read(p []byte) }
func (s *S[T]) Read(p []byte) {
\tvar local int
\tstep := func() {}
}";
    let expected = "Value A 3-4, Type S 6-6 <Reader, Value S.n 6-6, Type I 7-7 <Closer
        Function I.Read 7-7;, Function S.Read 8-11, Function Read.step 10-10";
    assert_symbols("a.go", text, expected);
}

#[test]
fn javascript() {
    let text = "const fs = require('fs');
/** Doc. */
export const f = async () => { const local = 1; };
const api = { get() {}, put: function () {}, size: 1 };
exports.g = function () {};
Cart.prototype.add = function () {};
describe('cart', () => {
  it.only('adds', () => { items.map((it) => it); });
});
app.get('/users', (req) => {});
class A extends b.B { #n = 1; run = () => {} }
export default function () {}";
    let expected = "Function f 2-3, Value api 4-4, Function api.get 4-4, Function api.put 4-4
        Function g 5-5, Function Cart.add 6-6, Function describe cart 7-9
        Function describe cart.it.only adds 8-8, Function app.get /users 10-10, Type A 11-11 <B
        Value A.#n 11-11, Function A.run 11-11, Function default 12-12";
    for path in ["a.js", "a.ts", "a.tsx"] {
        assert_symbols(path, text, expected);
    }
}

#[test]
fn typescript_and_components() {
    let text = "interface I extends J<K> { size: number; f(a: string): void }
enum E { A, B = 2 }
abstract class C extends D<E> implements I {
  @bound
  g() {}
  abstract h(): void;
}
namespace N { export type T = (a: number) => void }";
    let expected = "Type I 1-1 <J, Value I.size 1-1, Function I.f 1-1;, Type E 2-2, Value E.A 2-2
        Value E.B 2-2, Type C 3-7 <D <I, Function C.g 4-5, Function C.h 6-6;, Module N 8-8
        Type T 8-8";
    assert_symbols("a.ts", text, expected);
    let component = "<p>function é() {}</p>\n<script lang=\"ts\" generics=\"T extends A<B>\">
function f(a: T) {}\n</script>";
    assert_symbols("A.svelte", component, "Function f 3-3");
}

#[test]
fn rust() {
    let text = "/// Doc.
#[derive(Debug)]
struct S<T> { n: T }
trait T: Send { fn f(&self); }
cfg_io! {
    cfg_net! {
        /// Doc.
        impl<A> io::Read for &S<A> {
            fn read() { let local = 1; }
        }
    }
}
macro_rules! m { () => { fn hidden() {} } }
mod tests { const N: u8 = 1; }";
    let expected = "Type S 1-3, Value S.n 3-3, Type T 4-4 <Send, Function T.f 4-4;
        Type S 7-10 <Read, Function S.read 9-9, Function m 13-13, Module tests 14-14, Value N 14-14";
    assert_symbols("a.rs", text, expected);
}

#[test]
fn c_with_macros() {
    let text = "#define LIMIT 3
#define MAX(a, b) \\
  ((a) > (b))
typedef struct { int (*read)(int n); } io_t;
API int open_io(struct io *io);
/* Doc. */
static char *
name(int a) {
#ifdef WIN
  if (a) {
#else
  if (!a) {
#endif
    int local;
  }
}
static int WINAPI walk(list_t *list) {
  FOR_EACH(item, list) {
    use(STRING \"a\" item, struct b);
  }
}
TEST_CASE(walks) {
}
extern int count;";
    let expected = "Value LIMIT 1-1, Function MAX 2-3, Type io_t 4-4, Value io_t.read 4-4
        Function open_io 5-5;, Function name 6-16, Function walk 17-21, Function walks 22-23
        Value count 24-24;";
    assert_symbols("a.c", text, expected);
}

#[test]
fn a_header_that_is_cpp() {
    let text = "namespace n {
template <class T>
class API A : public B<T> {
 public:
  A() : x{1} {}
  virtual void f() = 0;
  bool operator==(const A &a) const { return true; }
  int x;
};
A::~A() {}
const T &A<T>::g() const {}
}";
    let expected = "Module n 1-12, Type A 2-9 <B, Function A.A 5-5, Function A.f 6-6;
        Function A.operator== 7-7, Value A.x 8-8, Function A.~A 10-10, Function A.g 11-11";
    assert_symbols("a.h", text, expected);
}

#[test]
fn macros_on_namespaces_and_classes_hide_nothing() {
    let text = "namespace n VISIBLE(default) {
class API CHECKED A : public B {
  int f() { return 1; }
};
}";
    let outline = Outline::parse("a.hpp", text);
    let enclosing_symbols: Vec<_> =
        outline.iter_enclosing_symbols(3).take(2).map(|it| (&*it.name, it.end_line)).collect();
    assert_eq!(enclosing_symbols, [("f", 3), ("A", 4)]);
}

#[test]
fn c_sharp_ruby_and_php() {
    let text = "namespace N {\nclass A : B<C>, I {\n int x;\n int P { get { var local = 1; } }
 /// Doc.\n [Test]\n int F() => 1;\n abstract void G();\n}}";
    let expected = "Module N 1-9, Type A 2-9 <B <I, Value A.x 3-3, Value A.P 4-4, Function A.F 5-7
        Function A.G 8-8;";
    assert_symbols("a.cs", text, expected);
    let text = "module M\n  def self.g; end\n  class A < N::B\n    LIMIT = 1\n    # Doc.\n    def f
      local = 1\n    end\n  end\nend\nit 'adds' do\nend";
    let expected = "Module M 1-10, Function M.g 2-2, Type A 3-9 <B, Value A.LIMIT 4-4
        Function A.f 5-8, Function it adds 11-12";
    assert_symbols("a.rb", text, expected);
    let text = "<p></p><?php\nclass A extends \\N\\B implements I {\n const N = 1;\n private $x;
 /** Doc. */\n function f($a) { $local = 1; }\n}";
    let expected = "Type A 2-7 <B <I, Value A.N 3-3, Value A.x 4-4, Function A.f 5-6";
    assert_symbols("a.php", text, expected);
}

#[test]
fn languages_without_a_grammar() {
    let text = "/** Doc. */
data class Cart(
    val size: Int,
) : Base(1), Priced {
    private val limit = 3
    @Test
    override fun <T> total(
        a: T,
    ): Int {
        val local = \"\"\"
fun inString() {}
\"\"\"
    }
    abstract fun rest()
}
fun String.shout() = uppercase()";
    let expected = "Type Cart 1-15, Value Cart.limit 5-5, Function Cart.total 6-13
        Function Cart.rest 14-14;, Function String.shout 16-16";
    assert_symbols("a.kt", text, expected);
    let text = "extension A: B {\n  class func f() {\n    if (a) {\n    }\n  }\n}";
    assert_symbols("a.swift", text, "Type A 1-6 <B, Function A.f 2-5");
    let text = "case class A(n: Int) extends B:\n  def f =\n    1\n\nval x = 1";
    assert_symbols("a.scala", text, "Type A 1-3 <B, Function A.f 2-3, Value x 5-5");
    let text = "# Doc.\nclean-up() {\n  echo ${#a}\n}\nfunction run {\n  :\n}";
    assert_symbols("a.sh", text, "Function clean-up 1-4, Function run 5-7");
    assert_symbols("a.sh", "run()\n{\n  :\n}", "Function run 1-4");
    let text = "function M:add(a)\n  if a then\n  end\nend\nM.f = function()\nend";
    assert_symbols("a.lua", text, "Function M.add 1-4, Function M.f 5-6");
    assert!(Outline::parse("a.md", "class names are short").symbols.is_empty());
}

#[test]
fn paths_give_languages_and_families() {
    assert_eq!(Language::from_path("a.b/C.CPP").map(Language::name), Some("C++"));
    assert_eq!(Language::from_path("a.py/README"), None);
    assert_eq!(Language::from_path("bin/go"), None);
    for (a, b) in [("a.c", "b.hpp"), ("a.svelte", "b.ts"), ("A.kt", "B.java"), ("a.lua", "b.lua")] {
        assert_eq!(get_language_family(a), get_language_family(b));
    }
    assert_ne!(get_language_family("a.py"), get_language_family("a.go"));
}
