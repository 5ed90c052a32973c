"""The words that shops use around a price, in their text and in their elements' names.

Patterns for text are matched against lower case. Those for names see `class`, `id` and test
attributes as lower-case words with single spaces between them.
"""

import re


def _any(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives))


OLD_NAMES = _any(
    r"\b(?:old|was|rrp|uvp|msrp|prev|previous|before|former|(?<!no )compare|crossed)\b",
    r"strike|line through|\b(?:old|was)price|price(?:old|was)|barre\b|tachado",
)
# An old price if there is another, and the price if there is none.
LIST_NAMES = _any(r"\b(?:original|orig|mrp)\b|\b(?:list|retail) ?price|price ?list(?! uns| inl)")
WITHOUT_TAX_NAMES = _any(r"\bex(?:cl?|cluding)? ?(?:vat|tax|gst)|\bnetto\b")
CENTS_NAMES = _any(r"\bcent(?:s|avos|imes)?\b|decimal|fraction|\bpenn")
USUAL_NAMES = _any(r"\b(?:regular|standard|normal|base|full)")
CURRENT_NAMES = _any(
    r"\b(?:sales?|current|final|now|special|new|actual|our|main|offer|promo|reduced|discounted)"
    r"(?:price)?\b"
)
PRICE_NAMES = _any("price|preis|prix|precio|prezzo|preco|prijs|pris|pret|cena|fiyat|amount|cost")
OTHER_AMOUNT_NAMES = _any(
    r"\b(?:delivery|versand|frete|sav(?:e|ings?)|per unit|unit ?price|price per|ppu|tier)\b",
    r"shipping|discount (?:amount|value)|eco ?(?:tax|part)|omnibus",
    r"instal+ment|financ|monthly|cuota|parcel|klarna|afterpay|cashback|loyalty|warranty|coupon",
)
RELATED_NAMES = _any(
    r"related|recommend|similar|up ?sell|cross ?sell|also (?:bought|like|viewed)|recently",
    r"mini ?(?:cart|basket|bag)",
)
FRAME_NAMES = _any(r"^a |\b(?:header|menu|cart|basket|bag|banner|topbar)\b")
VARIANT_NAMES = _any(r"\b(?:sizes?|variants?|swatch(?:es)?|options?|stores?|modal|tooltip)\b")
CODE_NAMES = _any(r"sku|\b(?:product|item|article) (?:code|number|reference)\b")
OUT_OF_STOCK_CLASSES = frozenset(("out-of-stock", "outofstock", "out_of_stock"))
HIDDEN_CLASSES = frozenset(
    ("hidden", "hide", "d-none", "displaynone", "is-hidden", "u-hidden", "ng-hide")
)
# A script decides whether an element with one of these is shown.
TEMPLATE_ATTRIBUTES = frozenset(("v-if", "v-else", "v-show", "x-show", "ng-if", "ng-show"))

RELATED_HEADING = _any(
    r"related|similar|recommend(?!ed (?:retail|price|(?:for )?age))",
    r"(?:may|might) also|also (?:bought|like|viewed)|recently viewed",
    r"ähnliche|kauften auch|auch gefallen|similaires|aimerez|relacionad|correlati|gerelateerd",
    r"købte også|köpte (?:också|även)|kjøpte også|relaterede|relaterade|související|benzer ürün",
    r"podobne|похожие|関連商品|おすすめ|この商品を(?:見た|買った)",
)
# What stands just before an amount.
OLD_PRICE = re.compile(
    r"(?:\b(?:was|rrp|uvp|msrp|srp|pvp|prp|statt|vorher|bisher|avant|antes|prima|"
    r"previously|originally|compare at|(?:old|previous|(?:suggested|recommended) retail) price|"
    r"ehemaliger preis|prix conseillé|ancien prix|precio anterior|listino|adviesprijs|старая цена)"
    r"|定価|参考価格|希望小売価格|原价)\W*$"
)
LIST_PRICE = re.compile(r"\b(?:m\.?r\.?p|(?:list|original|retail) price)\W*$")
USUAL_PRICE = _any(r"regular|\breg\b|normal|通常")
_REDUCED = (
    r"now|sale|special|offer|our|your|current|discount(?:ed)?|promo\w*|only|jetzt|nur|unser|"
    r"ahora|oferta|agora|por|maintenant|ora|offerta|nu|nå|tilbud|rea|teraz|akce|новая|"
    r"(?:sonder|aktions|angebots)preis|特別|セール|特価"
)
_PRICE = r"price|preis|prix|precio|prezzo|preço|prijs|pris|pre[tț]|cena|fiyatı?|цена|ціна|τιμή|ár"
# Whole labels.
REDUCED_LABEL = re.compile(rf"\W*(?:{_REDUCED})(?: ?(?:{_PRICE}|価格))?\W*")
PRICE_LABEL = re.compile(
    rf"\W*(?:(?:{_REDUCED}|販売) ?)?(?:{_PRICE}|価格|价格|售[价價]|판매가|가격|giá|harga)\W*"
)
OTHER_AMOUNT = re.compile(
    r"(?:\b(?:sav(?:e|ings?)(?: up to)?|over|above|spend|worth|"
    r"(?<!free )(?:shipping|delivery|postage)|"
    r"deposit|subtotal|discount|payments of|instal+ments of|sparen|ersparnis|zzgl|"
    r"(?<!kostenloser )(?<!gratis )versand(?:kosten)?|(?<!бесплатная )доставка|"
    r"économisez|livraison|dont|ahorr\w+|envío|frete|risparmi\w*|spedizione|экономия|"
    r"buy \d+ for|bespaart?|oszczędzasz|ušetříte|economize|spar[ae]r|sparst|выгода|grundpreis|"
    r"(?:shipping|delivery|versand|livraison|env[ií]o|spedizione|verzend|dostaw|frete|доставк)"
    r".{0,25} (?:from|ab|dès|de|desde|da|vanaf|od|от)|"
    r"30[ -](?:days?|tage|dni|jours|días|giorni|dagen|dagar).{0,30}:|"
    r"cuotas(?: sin interés)? de|\d+ ?x(?: de)?)|送料|ポイント|割引|(?<!\d)\+)[\s:]*$"
)
# What stands just after one.
NOT_A_PRICE = re.compile(
    r"\W{0,3}(?:off\b|cashback|discount|rabatt|or more|(?:shipping|delivery)(?! in)\s*$|以上|引き|"
    r"(?:/|per |a |pro |par |al |por |в )\s?(?:1 ?|100 ?)?"
    r"(?:mo|month|monat|mois|mes|mese|мес|week|kg|g|l|ml|litre|liter|oz|lb)\b|/月)"
)
WITHOUT_TAX = _any(
    r"\bex(?:cl|c)?\.? ?(?:vat|tax|gst|btw)|(?:exkl|zzgl)\.? mwst|\bht\b|netto|税抜|税別",
    r"\b(?:sin|sem|senza|bez|без|fără|fara|zonder|ohne|hors|uten|utan|uden|e(?:x|ks)[ck]?l?\.?) "
    r"(?:iva|dph|vat|pdv|ндс|пдв|ддс|tva|taxes?|btw|mwst|moms|mva)\b",
    r"\+ ?(?:iva|vat|gst|tva|kdv|áfa)\b|\biva (?:esclusa|excl|no incl)|kdv hariç|nettó|χωρίς φπα",
)

BUY = _any(
    r"add to (?:shopping |my )?(?:cart|bag|basket|trolley)|add to your|buy (?:it )?now|pre-?order",
    r"in den (?:warenkorb|einkaufswagen)|au panier|al carr|a la cesta|comprar|ao carrinho|acquista",
    r"in winkel|do koszyka|do košíku|[iî]n co[sș]|i (?:varukorg|kurv|handlekurv)|sepete ekle",
    r"в корзину|купить|купити|(?:カート|かご|カゴ)に(?:入れる|追加)|購入手続き",
    r"加入[购購]物[车車]|立即[购購][买買]|장바구니|구매하기",
    r"kosárba|do košíka|ostoskoriin|إلى (?:السلة|الحقيبة)",
    r"στο καλάθι|в количката|(?:до|у|в) кошик|u košaricu|u korpu|į krepšelį|grozam|ostukorvi",
    r"vào giỏ|mua ngay|ke keranjang|beli sekarang|ใส่ตะกร้า|ลงตะกร้า|הוספ?[הף] לסל|به سبد",
    r"^(?:köp|kjøp|køb|koupit|kúpiť|купи)$",
)
OUT_OF_STOCK = _any(
    r"out of stock|sold ?out|(?:currently|temporarily|is) (?:un|not )available|^unavailable\W*$",
    r"no longer available|not in stock|discontinued\W*$|ausverkauft|vergriffen",
    r"nicht (?:mehr )?(?:verfügbar|lieferbar|auf lager|vorrätig)|épuisé|rupture de stock",
    r"indisponi[bv]|plus disponible|agotado|sin stock|no (?:está )?disponible|esgotado|esaurito",
    r"non (?:è )?disponibile|uitverkocht|niet (?:op voorraad|leverbaar)|niedostępny|vyprodáno",
    r"stoc epuizat|slut i lager|udsolgt|utsolgt|tükendi|stokta yok|нет в (?:наличии|продаже)",
    r"немає в наявності|在庫切れ|在庫なし|売り?切れ|品切れ|完売|販売終了",
    r"お取り扱いできません|缺货|缺貨|售罄|售完|품절|^not available\W*$|^0 (?:\w+ )?in stock",
    r"(?:plus|pas) en stock|fuera de stock|sin existencias|(?:fora de|sem) estoque",
    r"niet (?:meer )?beschikbaar|brak (?:w magazynie|na stanie|towaru)|není skladem|vypredané",
    r"nie je skladom|nu (?:mai )?este [iî]n stoc|ikke på lager|(?:ej|inte) i lager|slutsåld",
    r"loppuunmyyty|ei varastossa|elfogyott|nincs (?:készleten|raktáron)|εξαντλήθηκε|εξαντλημέν",
    r"μη διαθέσιμο|изчерпан|rasprodano|nema na (?:zalihi|stanju)|išparduota|hết hàng|stok habis",
    r"สินค้าหมด|אזל (?:מה|ה)מלאי|غير متوفر|ناموجود",
)
NOTIFY = _any(r"(?:notify|e-?mail) me when (?:it.s |it is )?(?:available|back|in stock)")
IN_STOCK = _any(
    r"(?<!back )in stock|auf lager|sofort lieferbar|en stock|op voorraad|[iî]n stoc|skladem",
    r"i lager|på lager|в наличии|在庫あり|残り\d+点",
)
# These leave open whether it can be ordered.
CONDITIONAL = _any(r"\b(?:if|when|wenn|falls|si)\b|場合|\?")
OTHER_WAY_TO_BUY = _any(r"pick.?up|in.stores?\b|back.?order|im markt|filiale|en magasin|en tienda")
CHOICE = re.compile(r"(?:select |choose )?(?:a )?(?:size|größe|taille|talla|taglia|サイズ)\W*")

_SKU_LABEL = (
    r"sku(?: code| id)?|(?:product|item|article|stock|catalog(?:ue)?|cat\.|style|web|ad) ?"
    r"(?:code|number|no|nr|id|ref|sku|#)|art(?:ikel|ikkel|icle)?\.?[ -]?(?:nummer|nr|no)|"
    r"(?:bestell|produkt|vare|best\.)-?(?:nummer|nr|code)|"
    r"r[eé]f(?:[eé]rence|er[eê]ncia)?(?: produit)?|c[oó]d(?:igo|ice|e)?\.?(?: d[eo]l?)? "
    r"(?:produ[cs]?to?|produs|prodotto|produit|art[ií]c[ou]lo|article)|"
    r"(?:kod|kód) (?:produktu|towaru|zboží)|ürün kodu|cikkszám|tuotenumero|артикул|арт|"
    r"код (?:товара|товару|продукта)|κωδικός(?: προϊόντος)?|"
    r"artikelcode|c[oó]d\. ?art|riferimento|indeks|katalogové číslo|stok kodu|mã (?:sản phẩm|sp)|"
    r"商品(?:番号|コード|管理番号|编号)|品番|상품코드"
)
LABELS = {
    "sku": _SKU_LABEL,
    # These may as well name something else, such as a voucher.
    "code": r"c[oó]d(?:igo|ice|e)?|kod|kód|код|art|item|style|id|symbol",
    "model": (
        r"mpn|model(?:l|o|e)?(?: (?:number|no))?|(?:manufacturer |mf[gr]\.? )?part (?:number|no|#)|"
        r"модель|型番"
    ),
    "gtin": r"(?:ean|gtin|isbn|upc|jan)(?:[ -]?1[234](?!\d))?(?: ?code|コード)?|barcode",
    "brand": r"brand|manufacturer|marke|hersteller|marque|marca|merk|marka|бренд|ブランド|メーカー",
}
