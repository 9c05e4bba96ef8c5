from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dubito.text.values import best_relation, compare, find_values, parse_value

quick = settings(max_examples=100, derandomize=True, deadline=None)

EQUAL = [
    "3 pm = 15:00 = 3:00 P.M. = 15 Uhr = 15h00 = à 15 h = a las 3 de la tarde = 午後3時 = 下午三点",
    "3:30pm = 15.30 Uhr = 下午3点半 = 15:30:00",
    "noon = 12 pm = 12:00",
    "half past two in the afternoon = 14:30",
    "quarter to 12 pm = 11:45 am",
    "seven pm = 19:00",
    "3 May 1950 = May 3rd, 1950 = 1950-05-03 = 3. Mai 1950 = 3 de mayo de 1950 = le 3 mai 1950"
    " = 3 de maio de 1950 = 1950年5月3日 = 03.05.1950 = 一九五〇年五月三日",
    "Sep 21, 1974 = 21 Sept. 1974 = 9/21/1974 = 21/09/74 = 21-Sep-1974",
    "03/04/2025 = 4 March 2025",
    "Monday = Montag = lunes = 周一 = 月曜日",
    "18,500 = 18 500 = 18'500 = 18.5k = 1.85万 = eighteen thousand five hundred = 1万8500",
    "$2.4M = $2,400,000 = 2.4 million dollars = USD 2400000 = 2,4 Millionen US-Dollar = 240万美元",
    "€4.95 = 4,95 € = 4.95 euros = EUR 4.95 = 4,95\u00a0Euro",
    "€1,200.50 = 1.200,50 € = 1 200,50 €",
    "€1,200 = Die Miete kostet monatlich 1.200 Euro",
    "30 days = 30-day = **30** days = 30 Tagen = 30日 = 三十天 = ３０日 = 720 hours",
    "32 days = el plazo es de treinta y dos días = Die Frist beträgt zweiunddreißig Tage",
    "90 minutes = 1.5 hours = 1 hour 30 minutes = 1½ hours = 1 1/2 hours",
    "30 min = half an hour",
    "90 min = 1h 30m",
    "2021-09 = Sept 2021 = 09/2021",
    "99¢ = $0.99",
    "-1,200 = (1,200)",
    "a twenty-second delay = 20 seconds",
    "2.5% = 2,5 % = 2.5 percent = 0.025 = 百分之2.5",
    "-20 °C = −20°C = minus 20 degrees Celsius = -4 °F",
    "-$5 = $-5",
    "≥ 30 = at least 30 = no less than 30 = 30 or more = mindestens 30 = 30以上 = 30+ = x >= 30",
    "≤ 2,5 % = must not exceed 2.5 percent = at most 2.5% = 不超过2.5%",
    "5-7 days = 5 to 7 business days = between five and seven days = 5〜7日",
    "$5-7 million = 5,000,000 to 7,000,000 dollars",
    "$49/month = $49 a month = 49 dollars per month = $588 a year",
    "1,20,000 = 120000 = 1.2e5 = 1.2 lakh",
    "v2.0 = 2.0.0",
    "INV-2291 = inv2291 = #INV-2291",
    "(555) 123-4567 = 555-123-4567 = 5551234567",
    "Dana@orbital.example = dana@orbital.example.",
    "✅ = true = Yes. = paid: yes = Ja",
    "❌ = False = No, never = いいえ",
]
COARSER = [
    ("1950", "3 May 1950"),
    ("May 1950", "1950-05-03"),
    ("in May", "May 3"),
    ("Wednesday", "3 May 1950"),
    ("67 million", "67.4 million"),
    ("84,000", "84,213"),
    ("about 4,300", "4,310"),
    ("$50", "$49.99"),
    ("200 feet", "61 metres"),
    ("more than 4,000", "4,310"),
    ("between 10 and 20 kg", "14 kg"),
    ("up to 7 days", "5-7 days"),
    ("$7", "from $5 to $7"),
    ("3.10", "3.10.2"),
    ("2291", "INV-2291"),
    ("14:05", "14:05:33"),
]
DIFFERENT = [
    ("3 am", "15:00"),
    ("11 pm", "11:00-21:00"),
    ("03/04/2025", "04/03/2025"),
    ("4 March 2025", "03/04/2025 and 25/04/2025"),
    ("Sep 21, 1974", "September 12, 1974"),
    ("1,204", "1,240"),
    ("1,200", "1,204"),
    ("58210", "58213"),
    ("1.200", "1,200"),
    ("CHF 800", "CHF 12'800"),
    ("35M", "35k"),
    ("₹500", "₩500"),
    ("$5", "€5"),
    ("5 mg", "5 g"),
    ("100 Mb", "100 MB"),
    ("20 °C", "-20 °C"),
    ("20 °C", "20 °F"),
    ("≥ 5 mg", "≤ 5 mg"),
    ("< 4 bar", "> 4 bar"),
    ("up to 60 days", "up to 30 days"),
    ("more than 14 kg", "12 kg"),
    ("1/2", "1-2"),
    ("5-10 days", "5-7 days"),
    ("$49 a year", "$49/month"),
    ("version 3.1", "version 3.10"),
    ("INV-2219", "INV-2291"),
    ("✅", "❌"),
]
INCOMPARABLE = [
    ("5 kg", "5 km"),
    ("3 pm", "3 May"),
    ("3 May 1950", "1950"),
    ("67.4 million", "67 million"),
    ("6 days", "5-7 days"),
    ("1-2 tablets", "2 tablets"),
    ("up to 60 days", "30 days"),
]


def only(text):
    (value,) = find_values(text)
    return value


@pytest.mark.parametrize("spellings", EQUAL)
def test_spellings_of_one_value_are_equal(spellings):
    first, *others = map(only, spellings.split(" = "))
    for other in others:
        assert (compare(first, other), compare(other, first)) == ("equal", "equal"), other


@pytest.mark.parametrize(
    ("claimed", "stated", "relation"),
    [
        *[(*pair, "coarser") for pair in COARSER],
        *[(*pair, "different") for pair in DIFFERENT],
        *[(*pair, "incomparable") for pair in INCOMPARABLE],
    ],
)
def test_relations(claimed, stated, relation):
    assert best_relation(only(claimed), find_values(stated)) == relation


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Open 9-5 pm, 1851–1860; it won 3-1.", ["9", "5 pm", "1851", "1860", "3", "1"]),
        ("4 out of 5 may come, and no one marches.", ["4", "5"]),
        ("At 2025-03-14T09:30:00Z, items 1,2,3.", ["2025-03-14", "09:30:00Z", "1", "2", "3"]),
        ("From 3-5 May it costs 10 - 2 dollars.", ["3", "5 May", "10", "2 dollars"]),
        ("There is no doubt that once is one of them.", []),
        ("他一般不去，千万别去。", []),
    ],
)
def test_what_is_found(text, expected):
    assert [value.text for value in find_values(text)] == expected


def test_a_scalar_is_one_value_or_none():
    assert compare(parse_value(1296.0), only("$1,296.00")) == "equal"
    assert compare(parse_value(False), only("Paid: ❌")) == "equal"
    assert compare(parse_value(12), parse_value("twelve")) == "equal"
    assert [parse_value(x) for x in (None, "Room 12", "1 or 2", float("nan"))] == [None] * 4


@quick
@given(st.integers(0, 10**11), st.integers(0, 99), st.sampled_from([",.", ".,", " ,", "'."]))
def test_marks_do_not_change_an_amount(whole, cents, marks):
    written = f"{whole:,}".replace(",", marks[0]) + f"{marks[1]}{cents:02} €"
    assert only(written).number == float(f"{whole}.{cents:02}")


@quick
@given(st.dates(date(1500, 1, 1), date(2199, 1, 1)), st.sampled_from(["%d %B %Y", "%b %d, %Y"]))
def test_a_date_equals_only_itself(day, form):
    written = only(day.strftime(form))
    assert compare(written, only(day.isoformat())) == "equal"
    assert compare(written, only(date.fromordinal(day.toordinal() + 1).isoformat())) == "different"


PIECES = [
    *"0 1 12 500 2020 . , - – / : $ € % k m h e pm kg May".split(),
    *"万 十 点 年 月 ½ ≥ < + # A v one to".split(),
    *[" ", " ", " ", "about ", "not ", "\ud83d", "²", "٣", "İ"],
]


@settings(quick, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_values_index_the_text_and_equal_themselves(text):
    values = find_values(text)
    bounds = [bound for value in values for bound in (value.start, value.end)]
    assert bounds == sorted(bounds)
    for value in values:
        assert value.text == text[value.start : value.end]
        assert compare(value, value) == "equal"
        assert best_relation(value, values) == "equal"
