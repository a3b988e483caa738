// The rewrites of preprocessed Ascend C: no text upsets them.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "ascendc/declarations.h"
#include "ascendc/outline.h"
#include "project/launch_stubs.h"
#include "support/error.h"
#include "support/text.h"

namespace toprope::ascendc {
namespace {

TEST(Outline, NamesEachDeclaration) {
  const Tokens tokens(
      "namespace n { template <class T> struct A : B<T> { int x; }; using C = A<int>; }"
      "template <class T> inline void A<T>::run(int) {} A::A() : x{1}, y{2} {} Queue<int> q; void f();");
  std::vector<std::string_view> names;
  for (const Declaration& declaration : outline(tokens)) names.push_back(declaration.name);
  EXPECT_EQ(names, (std::vector<std::string_view>{"A", "C", "A", "A", "q", "f"}));
}

constexpr std::string_view kPieces =
    "(|)|{|}|[|]|<|>|<<<|>>>|;|,|=|::|:|*|\n|\"|'|\\|R\"x(|)x\"|struct|class|namespace|template|typename|using|public|"
    "extern \"C\"|inline|void|int|a|k|1e+|\xb5|__toprope_entry__|__toprope_entry__ void k(int a) {|k<<<1, 0>>>(a);|"
    "toprope_tiling_type|struct TopropeTilingEnd;|Add(a, b, c, n);|Exp(a, a, n);|Mmad|\n# 1 \"f\" 1\n|\n#";

// Calls check(text) on many short texts made of those pieces.
void fuzz(const std::function<void(const std::string&)>& check) {
  const std::vector<std::string_view> pieces = split(kPieces, '|');
  for (unsigned seed = 0; seed < 20000 && !testing::Test::HasFailure(); ++seed) {
    std::mt19937 random(seed);
    std::string text;
    for (unsigned left = random() % 40; left > 0; --left) {
      text.append(pieces[random() % pieces.size()]).append(random() % 2, ' ');
    }
    check(text);
  }
}

auto lines_in(const std::string& text) { return std::ranges::count(text, '\n'); }

TEST(Rewrites, KeepEveryLineOfAnyText) {
  fuzz([](const std::string& source) {
    Tokens tokens(source);
    read_declarations(tokens, source);
    remove_launches(tokens);
    remove_debug_assertions(tokens);
    EXPECT_EQ(lines_in(tokens.edited()), lines_in(source)) << source;
    EXPECT_EQ(lines_in(with_only_entry(source, "::k")), lines_in(source)) << source;
  });
}

TEST(LaunchStubs, LoseNoLineOfAnyTextOrRefuseIt) {
  fuzz([](const std::string& source) {
    try {
      EXPECT_GE(lines_in(project::with_launch_stubs(source, {}).text), lines_in(source)) << source;
    } catch (const CompileError& error) {
      EXPECT_STRNE(error.what(), "");
    }
  });
}

}  // namespace
}  // namespace toprope::ascendc
