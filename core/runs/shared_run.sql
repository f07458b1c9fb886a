-- The state of running runs. None of it outlives a run, so it is unlogged and has no format
-- version. An `owner` is a connection, which is alive while it holds that advisory lock.

do $$
begin
    if to_regclass('live_runs') is not null then
        return;
    end if;

    create unlogged table live_runs (
        run_id text primary key,
        owner bigint not null,
        is_stopped boolean not null default false
    );

    create unlogged table live_parcels (
        run_id text references live_runs on delete cascade,
        digest text,
        start bigint,
        content bytea not null,
        primary key (run_id, digest, start)
    );

    create unlogged table live_mail (
        run_id text references live_runs on delete cascade,
        number bigint generated always as identity,
        kind text not null,
        content text not null,
        primary key (run_id, number)
    );

    create unlogged table live_failures (
        run_id text references live_runs on delete cascade,
        key text,
        reply text not null,
        primary key (run_id, key)
    );

    create unlogged table live_paces (
        run_id text references live_runs on delete cascade,
        endpoint text,
        free_at double precision not null default 0,
        primary key (run_id, endpoint)
    );

    create unlogged table live_holds (
        run_id text references live_runs on delete cascade,
        endpoint text,
        owner bigint,
        n_in_flight integer not null default 0,
        n_replies bigint not null default 0,
        held double precision not null default 0,
        spent double precision not null default 0,
        primary key (run_id, endpoint, owner)
    );

    -- After the holds, so that deleting a run locks the two in the order that `leave` does.
    create unlogged table live_tokens (
        run_id text references live_runs on delete cascade,
        endpoint text,
        second bigint,
        n_tokens bigint not null,
        primary key (run_id, endpoint, second)
    );
end
$$;

-- The functions belong to the connection, so each release brings its own.

create function pg_temp.enter(
    run text, service text, me bigint,
    concurrency integer, gap double precision, token_limit bigint, budget double precision,
    wanted bigint, ceiling double precision,
    out verdict text, out amount double precision, out replies bigint
) language plpgsql as $$
declare
    moment double precision;
    total record;
    recent bigint;
begin
    -- One attempt of a run is admitted at a time. The lock is too weak to hold up its messages.
    perform from live_runs where run_id = run and not is_stopped for no key update;
    if not found then
        verdict := 'stopped';
        return;
    end if;
    moment := extract(epoch from clock_timestamp());

    select
        sum(n_in_flight) filter (where endpoint = service) as n_here,
        sum(n_replies) filter (where endpoint = service) as n_replies,
        sum(n_in_flight) as n_anywhere,
        sum(held) as held,
        sum(spent) as spent
    into total
    from live_holds
    where run_id = run;
    replies := total.n_replies;

    select free_at - moment into amount from live_paces where run_id = run and endpoint = service;
    if amount > 0 then
        verdict := 'wait';
        return;
    end if;

    if token_limit is not null then
        -- The service's minute starts a little after ours.
        delete from live_tokens where run_id = run and endpoint = service and second < moment - 62;
        select sum(n_tokens) into recent from live_tokens where run_id = run and endpoint = service;
        -- A request larger than the limit goes alone, and the service decides.
        if recent > 0 and recent + wanted > token_limit then
            verdict := 'full';
            return;
        end if;
    end if;

    if total.n_here >= concurrency or total.spent + total.held + ceiling > budget then
        verdict := case when total.n_anywhere > 0 then 'full' else 'refused' end;
        amount := total.spent;
        -- What a dead worker had in flight may have been billed in full.
        update live_holds
        set n_in_flight = 0, held = 0, spent = spent + held
        where run_id = run
            and case when n_in_flight > 0 and owner <> me
                then pg_try_advisory_xact_lock_shared(owner) end;
        return;
    end if;

    update live_holds
    set n_in_flight = n_in_flight + 1, held = held + ceiling
    where run_id = run and endpoint = service and owner = me;
    if gap > 0 then
        update live_paces
        set free_at = greatest(free_at, moment + gap)
        where run_id = run and endpoint = service;
    end if;
    verdict := 'go';
    amount := floor(moment);
    if token_limit is not null then
        insert into live_tokens values (run, service, amount, wanted)
        on conflict (run_id, endpoint, second)
        do update set n_tokens = live_tokens.n_tokens + wanted;
    end if;
end
$$;

create function pg_temp.leave(
    run text, service text, me bigint,
    sent_in bigint, unused bigint, ceiling double precision, cost double precision, replied integer
) returns bigint language plpgsql as $$
begin
    update live_holds
    set n_in_flight = n_in_flight - 1,
        n_replies = n_replies + replied,
        held = case when n_in_flight > 1 then held - ceiling else 0 end,
        spent = spent + cost
    where run_id = run and endpoint = service and owner = me;
    if unused <> 0 then
        update live_tokens
        set n_tokens = n_tokens - unused
        where run_id = run and endpoint = service and second = sent_in;
    end if;
    return (select sum(n_replies) from live_holds where run_id = run and endpoint = service);
end
$$;
