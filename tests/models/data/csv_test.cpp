#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <string>

#include <cornu/framework/ops.h>
#include <cornu/framework/strings.h>
#include <cornu/models/data/csv.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

using namespace std::string_literals;
using Texts = std::vector<std::string>;

class Csv : public ::testing::Test {
 protected:
  Tensor load(const std::string& text, const CsvOptions& options = {}) const {
    return load_csv(write_file(path, text), options);
  }

  ScratchFolder folder;
  std::string path = folder / "table.csv";
};

std::string utf16(const std::string& ascii) {
  std::string wide = "\xFF\xFE";
  for (const char letter : ascii) wide += {letter, '\0'};
  return wide;
}

TEST_F(Csv, GivesOneTensorHoweverTheTableWasSaved) {
  const Tensor want({{1.5f, -2.0f}, {0.25f, 1234.5f}, {3.0f, 4.0f}});
  const std::string quoted =
      "\"a\",\"b \"\"c\"\"\nd\"\n\"1.5\",\"-2\"\n\"0.25\",\"1,234.5\"\n\"\",\"\"\n\"3\",\"4\"\n";
  for (const std::string& text :
       Texts{"1.5,-2\n0.25,1234.5\n3,4\n",
             "a,b\n1.5,-2\n0.25,1234.5\n3,4",
             "\uFEFF1.5,-2\r\n0.25,1234.5\r\n3,4\r\n",
             "a,b\r1.5,-2\r0.25,1234.5\n3,4\r\n\r\n\r\n",
             utf16("a\tb\r\n1.5\t-2\r\n0.25\t1234.5\r\n3\t4\r\n"),
             "a;b\n1.5;-2\n0.25;1234.5\n3;4\n",
             "1,5;-2\n0,25;1234,5\n3;4\n",
             "Gr\366\337e, in m;b\n1,5;-2\n0,25;1.234,5\n3;4\n",
             "a\tb\n1,5\t-2\n0,25\t1234,5\n3\t4\n",
             "a;b\n1,5;-2\n0,25;1\u202F234,5\n3;4\n",
             "a|b\n1.5|-2\n0.25|1234.5\n3|4\n",
             "# a b\n 1.5e+00  -2\n2.5E-1 1234.5 \n+3 4.\n",
             quoted,
             "a,b\n\"1,5\",-2\n\"0,25\",\"1234,5\"\n3,4\n",
             "a , b\n1.5, \u22122\n  \n.25 , 1234.5\u00A0\n,\n3, 4\n,\n",
             "a,b,\n1.5,-2,\n0.25,1234.5,\n3,4,\n",
             "Results for 2024\n\na,b\n1.5,-2\n0.25,1234.5\n3,4\n",
             "Results, final\n\na,b\n1.5,-2\n0.25,1234.5\n3,4\n",
             "Results;\n;\na;b\n1,5;-2\n0,25;1234,5\n3;4\n",
             "Results\n1.5,-2\n0.25,1234.5\n3,4\n",
             "Source: lab\nRows,3,of,3\n\na,b\n1.5,-2\n0.25,1234.5\n3,4\n",
             "sep=;\na;b\n1,5;-2\n0,25;1234,5\n3;4\n",
             ",0,1\n0,1.5,-2\n1,0.25,1234.5\n2,3,4\n",
             "\"\",\"a\",\"b\"\n\"1\",1.5,-2\n\"2\",0.25,1234.5\n\"3\",3,4\n"}) {
    EXPECT_TRUE(is_same(load(text), want)) << text;
  }
}

TEST_F(Csv, ReadsASingleColumn) {
  for (const char* text : {"2\n0.5\n7\n", "y\n2\n\n0.5\n7\n", "Lane 1\ny\n2\n0.5\n7\n",
                           "y\n2\n0,5\n7\n", "Title\n\"\"\ny\n2\n0.5\n7\n", "y\n2\n\"0,5\"\n7\n",
                           "y;\n2;\n0,5;\n7;\n", "sep=;\n2,0\n0,5\n7,0\n"}) {
    EXPECT_TRUE(is_same(load(text), Tensor({2.0f, 0.5f, 7.0f}, {3, 1}))) << text;
  }
  EXPECT_TRUE(is_same(load("0,5\n1,5\n", {.decimal = ','}), Tensor({0.5f, 1.5f}, {2, 1})));
}

TEST_F(Csv, RefusesWithThePlaceWhatItWouldHaveToGuess) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"a,b\n1,2\n3,x\n", "line 3, column 2: \"x\" is not a number"},
      {"about 1,2\n3,4\n5,6\n", "line 1, column 1"},
      {"a,b\n1,\n3,4\n", "line 2, column 2: a value is missing"},
      {"a,b\nn/a,#DIV/0!\n3,4\n", "line 2, column 1: a value is missing"},
      {"y\nabout 12\n3\n4\n", "line 2, column 1"},
      {"y\n#DIV/0!\n3\n4\n", "line 2, column 1"},
      {"NA\n3\n4\n", "line 1, column 1"},
      {"y\n1\n\"\"\n4\n", "line 3, column 1"},
      {"a,b\nkg,m\n1,2\n3,4\n", "line 2, column 1"},
      {"a,b\n1 kg,2\n3 kg,4\n", "line 2, column 1"},
      {"1,2\n3,4,5\n6,7,8\n", "line 1, column 3: the row that begins \"1\" has 2 cells"},
      {"\"a\nb\",c\r\n1,2\r\n3,4\r\n5\r\n", "line 5, column 2"},
      {"a,b\n1,2\n3,4\n5,6,7\n", "line 4, column 3"},
      {"a,b\n1,5,2,5\n3,5,4,5\n", "line 1, column 3"},
      {"a,b\n1,\"2\n3,4\n", "line 2, column 2: a quote is never closed"},
      {"a;b\n1.234;5\n6;7\n", "line 2, column 1: \"1.234\" may have"},
      {"a,b\n1.5,\"1,234\"\n6,7\n", "line 2, column 2: \"1,234\" may have"},
      {"a;b\n1.5;2\n3;4,5\n", "line 3, column 2"},
      {"y\n0,5\n1,25\n", "line 2, column 1: this may be one number"},
      {"0,1\n0.5,0.25\n1.5,2.5\n", "line 1, column 1: 0, 1..."},
      {"2020,2021\n0.5,0.25\n1.5,2.5\n", "line 1, column 1: 2020, 2021..."},
      {"a,b\n1,2\n3,1e99\n", "line 3, column 2: 1e+99 does not fit float32"},
      {"a,b\n1,2\n1,2\na,b\n3,4\n", "line 4, column 1"},
      {"a,b\n1,(2)\n3,4-\n", "line 2, column 2"},
      {"y\n１２\n3\n", "line 2, column 1"},
      {"```\na,b\n1,2\n3,4\n```\n", "line 5, column 2: the row that begins \"```\""},
      {"a,b\n", "no rows of data"},
      {"\n \n", "no rows"},
      {"", "empty"},
      {"PK\x03\x04 workbook", "ZIP"},
      {"a\0,\0b\0"s, "UTF-8"}};
  for (const auto& fault : faults) {
    EXPECT_TRUE(throws<FileError>([&] { load(fault.first); }, {"table.csv", fault.second}))
        << fault.first;
  }
}

TEST_F(Csv, ChoosesColumnsByNameOrPosition) {
  const std::string text =
      "Lane 4\nTime,Flow (cars) ,2020\n01/02/2016 0:05,12,1\n01/02/2016 0:10,13,2\n";
  const Tensor both({{12.0f, 1.0f}, {13.0f, 2.0f}});
  EXPECT_TRUE(is_same(load(text, {.columns = {"2020", "flow (CARS)"}}), flip(both, 1)));
  EXPECT_TRUE(is_same(load(text, {.exclude = {"time"}}), both));
  EXPECT_TRUE(is_same(load(text, {.columns = {1, -1}, .header = true}), both));
  EXPECT_TRUE(is_same(load(text, {.exclude = {0}, .header = false, .skip_lines = 2}), both));
  const auto refused = [&](const std::string& table, const CsvOptions& options, const char* words) {
    return throws<Error>([&] { load(table, options); }, {words});
  };
  EXPECT_TRUE(refused("a,b\n1,2\n", {.columns = {"c"}}, R"(no column "c". Line 1 has "a", "b")"));
  EXPECT_TRUE(refused("a,b\n1,2\n", {.columns = {2}}, "position 2"));
  EXPECT_EQ(load("# a b\n1 2\n3 4\n", {.columns = {"a"}}).to_vector(), std::vector<float>({1, 3}));
  EXPECT_TRUE(refused("a,b\n0,1,2\n1,3,4\n", {.columns = {"a"}}, "2 names for 3 columns"));
  EXPECT_TRUE(refused("a,a\n1,2\n", {.columns = {"a"}}, "two columns"));
  EXPECT_TRUE(refused("a,b\n1,2\n", {.header = false}, "line 1, column 1"));
  EXPECT_TRUE(refused("a,b\n1,2\n", {.columns = {"a"}, .header = false}, "position"));
  EXPECT_TRUE(refused("day,n\nMon,x\nTue,2\nWed,3\n", {.columns = {1}}, "line 2, column 2"));
  EXPECT_TRUE(refused("day,n\nMon,1\nTue,2\nTotal,3\n", {.columns = {1}}, "line 4, column 1"));
}

TEST_F(Csv, TakesNoHeaderForASampleWhenAColumnThatIsNotReadGivesItAway) {
  const std::string pixels = "label,0,1\n7,12,250\n3,0,9\n", texts = "id,text\n1,hello\n";
  EXPECT_TRUE(throws<FileError>(
      [&] {
        load(pixels, {.columns = {1, 2}});
      },
      {"line 1, column 1", "\"label\"", "header"}));
  EXPECT_TRUE(throws<FileError>([&] { load(texts, {.columns = {1}, .dtype = DType::string}); },
                                {"line 1, column 1", "\"id\"", "header"}));
  EXPECT_EQ(load(pixels, {.exclude = {0}, .header = true}).shape(), Shape({2, 2}));
  EXPECT_EQ(load(pixels, {.exclude = {0}, .header = false}).shape(), Shape({3, 2}));
  EXPECT_EQ(load("Mon,1\nTue,2\n", {.columns = {1}}).size(), 2);
  EXPECT_EQ(load("1,a\n2,b\n", {.columns = {1}, .dtype = DType::string}).size(), 2);
}

TEST_F(Csv, ReadsOtherDTypesExactlyOrNotAtAll) {
  EXPECT_EQ(load("9007199254740993,2.0,TRUE\n", {.dtype = DType::int64}).to_vector<std::int64_t>(),
            std::vector<std::int64_t>({9007199254740993, 2, 1}));
  EXPECT_EQ(load("0.1\n", {.dtype = DType::float64}).item(), 0.1);
  EXPECT_THROW(load("1\n2.5\n", {.dtype = DType::int32}), FileError);
  EXPECT_THROW(load("256\n", {.dtype = DType::uint8}), FileError);
  EXPECT_TRUE(is_close(load("a,b\n1,\nNA,nan\n-inf,2\n", {.missing_value = -1}),
                       Tensor({{1.0f, -1.0f}, {-1.0f, NAN}, {-INFINITY, 2.0f}})));
  EXPECT_EQ(load("1.234;5\n", {.decimal = ','}).at(0, 0), 1234);
}

TEST_F(Csv, ReadsStrings) {
  const auto read = [&](const std::string& text, CsvOptions options = {}) {
    options.dtype = DType::string;
    return to_strings(load(text, options));
  };
  const std::string reviews = "review\nvery good\nnot bad\n";
  EXPECT_TRUE(throws<FileError>([&] { read(reviews); }, {"line 1", "\"review\"", "header"}));
  EXPECT_EQ(read(reviews, {.columns = {"review"}}), Texts({"very good", "not bad"}));
  EXPECT_EQ(read(reviews, {.header = false}).size(), 3);
  EXPECT_EQ(read("a b\nc, d\n42\ne\n"), Texts({"a b", "c, d", "42", "e"}));
  EXPECT_EQ(read("id,text\r\n1,\"a, \"\"b\"\"\r\nc\"\r\n2,é\r\n", {.columns = {"text"}}),
            Texts({"a, \"b\"\nc", "é"}));
  EXPECT_EQ(read("\"hi\" there\tx\n\"so\ty\n", {.quoting = false}),
            Texts({"\"hi\" there", "x", "\"so", "y"}));
  EXPECT_EQ(read("x,\"a &amp;\"\n"), Texts({"x", "a &amp;"}));
  EXPECT_EQ(read("n,t\n1,a\n2,b; c\n3,d; e\n", {.columns = {"t"}}), Texts({"a", "b; c", "d; e"}));
  EXPECT_TRUE(throws<FileError>([&] { read("a\n\xE9\n"); }, {"line 2, column 1", "UTF-8"}));
}

TEST_F(Csv, ReadsBackWhatItWrote) {
  for (const Tensor& values :
       {noise({5, 3}, 1) * 1e-3, noise({5, 1}, 2, DType::float64), Tensor({{INT64_MAX, INT64_MIN}}),
        Tensor({{NAN, INFINITY}, {3.4028235e38f, 1e-45f}})}) {
    save_csv(path, values);
    EXPECT_TRUE(is_same(load_csv(path, {.dtype = values.dtype()}), values));
  }
  const Tensor texts = string_tensor({"a,b", "", " c", "d\"\ne", "f;g"});
  save_csv(path, texts);
  EXPECT_EQ(to_strings(load_csv(path, {.dtype = DType::string})), to_strings(texts));
  save_csv(path, reshape(arange(4) * 0.1, {2, 1, 2}), {.header = {"a", "b;c"}, .delimiter = ';'});
  EXPECT_EQ(read_file(path), "a;\"b;c\"\n0;0.1\n0.2;0.3\n");
  EXPECT_THROW(save_csv(path, zeros({2, 2}), {.header = {"a"}}), ShapeError);
}

TEST_F(Csv, GivesATableOrAFileErrorForAnyText) {
  const std::string letters = "0011a,,,;\t .\"\n\n\n\r-#";
  std::mt19937 draws(1);
  int tables = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::string text;
    for (auto length = draws() % 16; length > 0; --length)
      text += letters[draws() % letters.size()];
    const CsvOptions choices[] = {
        {}, {.columns = {"a"}}, {.dtype = DType::string}, {.header = true}};
    try {
      EXPECT_GT(load(text, choices[trial % 4]).size(), 0) << text;
      ++tables;
    } catch (const FileError& error) {
      EXPECT_TRUE(mentions(error.what(), {"table.csv"}));
    }
  }
  EXPECT_GT(tables, 25);
}

}  // namespace
}  // namespace cornu::test
