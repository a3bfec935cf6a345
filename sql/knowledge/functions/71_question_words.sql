-- The English that sense_of knows. Each line has a meaning, and after the colon the words and phrases that have it.
-- A meaning that starts with ? is a kind of question, with ! is firm, with ~ is light, and with @ is a piece of grammar.
-- A * marks the word that may take -s, -ed or -ing. A word that is not here stands for its own stem.
-- After a change, a migration must set q_a_pairs.sense to null, so that the questions are read again.

delete from question_words;
insert into question_words
select distinct on (phrase) phrase, meaning
from string_to_table($words$
: a, an, the, of, for, in, on, at, with, about, as, and, that, this, these, those, it, its, they, their, them, there
: be, been, being, s, ve, re, ll, please, kindly, briefly, any, both, also, ever, currently, current
: m, d, doing, having, help, between, than, through, via, way, ways, anything, something
: still, yet, already, got, in place, exist*, existing, regarding, concerning, against, while, whilst, so, such, usually
: typically, normally, generally, exactly, actually, someone, anyone, somebody, myself, yourself, themselves, ourselves
: located, situated, kind of, kinds of, type of, types of, sort of, details of, details on, details about, an overview of
: able to, relating to, related to, with regard to, in relation to, if any, if applicable, at all
@you: you
@your: your, yours
@we: we, us, i, me
@our: our, ours, my
@from: from
@to: to, into
@by: by
@whether: is, are, am, do, does, has, have, will, would, can you, could you, are you able to
@whether !past: was, were, did, had
!past: suffered, experienced
@whether @can: can, could, may, is it possible, is there a way
@can: allow*, permit*, permitted, possible
@whether @should: should, shall, ought
@whether !must: must
!must: require*, mandatory, compulsory, obligatory, enforce*, have to, has to, need* to, necessary
?whether: whether, confirm, confirm if, state if, indicate if
@what: what, which, what are, what is
: name your, name the
@order: describe, explain, summarise, summarize, set out, tell us, tell us about, specify
@order_if_first: outline, detail, state, list, identify, indicate, give
@order ~offer: provide
@who: who, whom
@when: when
: if, in case of, in the event of, in the event that
?when: what date, which date, the date of, the date on which, what time, what year, which year
?when: under what circumstances, under which circumstances, in what circumstances
?where: where, which location*, what location*, the location* of, which countries, what countries, which country
?where: what country
?why: why, what reason*, what purpose*, the reason* for, the purpose* of
?how: how, what way*, which way*, the way to, the best way to, what are ways to, by what means, procedure*, your process, the process, a process, process for, processes for
?how: approach to, what steps, which steps, what measures, which measures, what actions, what can i do to, what can we do to
?how: what can be done to, what should i do to, what do you do to, what should i do, what can i do, what to do, what can be done
?how: how should i act, how to act, your process for
?how_long: how long, how much time, how many days, what period, what length of time, the duration of
?how_long ~keep: retention period*, retention time*, retention duration
@retention: retention, retention policy, retention schedule
?how_often: how often, how frequently, how regularly, frequency, what interval*
?how_many: how many, the number of, number of, the total number of, what number of
?how_much: how much
?how_soon: how soon, how quickly, how fast, how promptly
?what: mean, meant by, the meaning of, the definition of, define
!not: not, no, t, non, without
@whether @can !not: cannot, can t
@whether !not: isn t, aren t, don t, doesn t, hasn t, haven t, won t
@whether !past !not: wasn t, weren t, didn t
!not: nicht, kein, keine, keinen, keiner, ohne, pas, sans, aucun, aucune, sin, niet, geen, zonder, nao, sem, senza, не, 不, 没
!never: never
!1: one
!2: two, ii
!3: three, iii
!4: four, iv
!5: five
!6: six
!7: seven
!8: eight
!9: nine
!10: ten
!12: twelve
!30: thirty
!type !1: type i, type 1
!type !2: type ii, type 2
!percent: %, percent, per cent
!before: before, prior to, ahead of, pre
!after: after, following, post
!last: last, past, previous, latest, most recent, preceding
!next: next, upcoming
!first: first, initial
!more: more, over, above, greater, exceed*
!less: less, fewer, under, below
!min: minimum, min, at least
!max: maximum, max, at most, up to
!only: only, solely, exclusively
!some: some
!other: other, others
!off: off
!out: out
!outside: outside, outside of
: within, inside
!except: except, exclude*, apart from, other than
!inner: internal, internally, in house
!outer: external, externally
!abroad: international, internationally, overseas, abroad
!rest: at rest
!transit: in transit, in motion, in flight, during transmission, during transit
!onsite: on site, onsite
!offsite: off site, offsite
!premises: on premises, on premise, on prem
!inbound: inbound, incoming
!outbound: outbound, outgoing
!import: import*
!export: export*
!default: by default
!live: production
!yearly: annual, annually, yearly, every year, each year, once a year, per year, per annum
!quarterly: quarterly, every quarter, each quarter
!monthly: monthly, every month, each month, once a month, per month
!weekly: weekly, every week, each week, once a week
!daily: daily, every day, each day, once a day
!weekend: weekend*
!weekday: weekday*, working day*, business day*
!allday: 24 7, 24 x 7, around the clock, round the clock
!planned: plan* to, intend* to
@whether @you !planned: will you be, will you have, will you get
@whether @you !being: are you a, are you an, are you the
all: every, each
~use: use*, make* use of, utilise*, utilize*, in use
~offer: offer*, provides, provided, providing, available, supported, supports
@you ~offer: you support
~do: perform*, conduct*, carry* out, undertake*, undertaken, run*, running, done, implement*
~keep: keep*, kept, store*, retain*, hold*, held, maintain*, host*, preserve*, reside*
~get: get*, getting, gotten, given, receive*, undergo*
~company: company, organisation, organization, firm
compani name: company name, company s name, organisation name, organization name, name of company, name of organisation
compani name: name of the company, name of your company, name of the organisation, name of your organisation
compani name: name of organization, name of the organization, name of your organization
employe: employee*, staff, personnel, workforce, staff member*, member* of staff, worker*
!custom_er: customer*, client*
!contractor: contractor*
!supplier: supplier*, vendor*
!subcontractor: subcontract*, subcontractor*, sub contractor*, sub contract*
!subprocessor: subprocessor*, sub processor*
!administr: admin*, administrator*
child: children, kid*
woman: women
peopl: person, persons, individuals
data: information, info
secur: information security, infosec, cyber security, cybersecurity
!personal data: pii, personally identifiable information
!personal: personal
!backup: backup*, back* up, backup copy*
!delet: erase*, erasure, wipe*, purge*, destroy*, destruction
!remov: remove*, removal, revoke*, revocation
notifi: notification*, inform*, tell, told
protect: safeguard*
prevent: avoid*
manag: handle*, deal* with, dealt with
respond: response*
respons_ible: responsible, responsibility, in charge, accountable
certif: certify*, certificate*, certification*, accredited, accreditation*
compli: compliant, compliance, conform*, adhere*, adherence
verifi: verification, validate*, validation
separ: segregate*, segregation, isolate*, isolation
share: disclose*, disclosure
approv: sign* off
!prohibit: forbid*, forbidden, ban*, banned
enabl: turn* on, switch* on, activate*
!disabl: turn* off, switch* off, deactivate*
login: log* in, logged in, log* on, sign* in, logon*
chang: modify*, modification*, alter*, amend*
start: begin*, commence*
end: terminate*, termination
found: founded, established
buy: purchase*, bought
sell: sold
send: sent
pay: paid
take: taken
write: written
choos: chosen, select*
contact: get* in touch, reach*
escort: accompany*
recov: recovery
differ: different, difference*
treat: treatment*
new: novel
risk: risky, at risk
price: cost*, pricing, fee*
turnov: revenue*
uptim: availability
incid: security incident*
breach: data breach*, security breach*
vulner: security vulnerability*
inventori: register of, inventory*
hardwar: equipment
app: application*
program: programme*
centr: center*
data centr: datacenter*, datacentre*
licenc: license*
authoris: authorize*, authorization*
anonymis: anonymize*, anonymization
email: e mail*
phone: telephone*
websit: web site*
antivirus: anti virus, anti malware, antimalware, antivirus software, anti virus software
headquart: head office, hq, main office
helpdesk: help desk, service desk
pentest: penetration test*, pen test*, pentest*
screen: background check*, background screening, vet*, vetted, vetting
!mfa: mfa, multi factor authentication, multifactor authentication, two factor authentication, 2 factor authentication, 2 fa
!sso: sso, single sign on
!dpo: dpo*, data protection officer*
!dpa: dpa*, data processing agreement*, data processing addendum
!dpia: dpia*, data protection impact assessment*
!nda: nda*, non disclosure agreement*, confidentiality agreement*
!sla: sla*, service level agreement*
!rto: rto*, recovery time objective*
!rpo: rpo*, recovery point objective*
!gdpr: gdpr, general data protection regulation
!iso: iso, iso iec
!api: api*
busi continu plan: bcp
disast recov: dr
!uk: uk, u k, united kingdom
!eu: eu, european union
!usa: usa, u s, u s a, the us, united states
!covid: covid, covid 19, coronavirus, corona virus, corona
$words$, chr(10)) with ordinality as lines (line, number),
     string_to_array(split_part(line, ':', 1), ' ') as meaning,
     string_to_table(split_part(line, ': ', 2), ', ') as written,
     lateral (select replace(written, '*', '')
              union all
              select regexp_replace(written, ending, inflected)
              from (values ('[*]', 's'), ('(?<=[sxh])[*]', 'es'), ('e?[*]', 'ed'), ('e?[*]', 'ing'), ('y[*]', 'ies'),
                           ('y[*]', 'ied')) as inflections (ending, inflected)
              where written ~ ending) as forms (phrase)
order by phrase, phrase <> replace(written, '*', ''), number;
