import pytest

from langgap.core.grading.lexical import contains, exact_match, f1, squad_em


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("vi", "Hòa Bình", "Hoà Bình"),
        ("vi", "THỦY ĐIỆN", "thuỷ điện"),
        ("vi", "sức khỏe", "sức khoẻ"),
        ("vi", "Mỹ", "Mĩ"),
        ("vi", "công ty", "công ti"),
        ("ur", "لاہور", "لاهور"),
        ("ur", "کراچی", "كراچى"),
        ("fa", "خانۀ", "خانه"),
        ("ar", "القاهرة", "القاهره"),
        ("ar", "مصطفى", "مصطفي"),
        ("sr", "Нови Сад", "Novi Sad"),
        ("sr-Latn", "Љубљана", "Ljubljana"),
        ("sr", "Ђоковић", "Djoković"),
        ("bs", "Џамија", "džamija"),
        ("uz", "Ўзбекистон", "Oʻzbekiston"),
        ("zh", "台湾", "臺灣"),
        ("zh-TW", "頭髮", "头发"),
        ("zh-Hant", "臺北", "台北"),
        ("ja", "コンピューター", "コンピュータ"),
        ("ja", "りんご", "リンゴ"),
        ("hi", "हिन्दी", "हिंदी"),
        ("hi", "गाँधी", "गांधी"),
        ("hi", "ज़मीन", "जमीन"),
        ("am", "ፀሐይ", "ጸሀይ"),
        ("am", "ሀገር", "ሃገር"),
        ("bn", "উৎসব", "উত্\u200dসব"),
        ("ml", "അവൻ", "അവന്\u200d"),
        ("th", "แม่", "เเม่"),
        ("de", "Müller", "Mueller"),
        ("fr", "cœur", "coeur"),
        ("da", "Århus", "Aarhus"),
        ("en", "3.5", "3.50"),
        ("en", "$3.10", "$3.1"),
        ("en", "12", "12.00"),
        ("en", "1,200.50", "1200.5"),
        ("de", "3,5 %", "3,50%"),
        ("ar", "٣٫٥٠", "3.5"),
    ],
)
def test_accepted_spellings_are_one_answer(language, one, other):
    assert exact_match(one, [other], language)
    assert f1(other, [one], language) == 1
    assert contains(f"xx {one} yy", other, language)
    assert not squad_em(one, [other])


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("vi", "hòa", "hóa"),
        ("vi", "hòa", "hoa"),
        ("vi", "tay", "tai"),
        ("vi", "thúy", "thúi"),
        ("ur", "بھائی", "بہائی"),
        ("ur", "لڑکے", "لڑکی"),
        ("ar", "على", "علي"),
        ("ar", "الكرة", "الكره"),
        ("sr", "куца", "kuća"),
        ("ru", "Нови Сад", "Novi Sad"),
        ("zh-TW", "麵", "面"),
        ("ja", "ビール", "ビル"),
        ("hi", "पड़", "पड"),
        ("de", "schön", "schon"),
        ("en", "3.5", "3.05"),
        ("en", "35", "350"),
        ("en", "100", "1"),
        ("en", "10.0", "1"),
        ("en", "Python 3.10", "Python 3.1"),
        ("en", "1.2.10", "1.2.1"),
        ("de", "5,000", "5"),
        ("de", "1.500", "1,5"),
    ],
)
def test_different_answers_stay_different(language, one, other):
    assert not exact_match(one, [other], language)
    assert not exact_match(other, [one], language)
