(ns muster.suite
  "Lists and runs one project's clojure.test tests, inside that project's copy of Clojure."
  (:require [clojure.main]
            [clojure.string :as string]
            [clojure.test :as test]
            [muster.channel :as channel]))

(defn- id-of [v]
  (str (ns-name (:ns (meta v))) "::" (:name (meta v))))

(defn- tags-of [v]
  (for [[k value] (merge (meta (:ns (meta v))) (meta v))
        :when (and (keyword? k) (true? value) (not= k :private))]
    (subs (str k) 1)))

(defn- in-focus? [{:keys [include exclude var]} v]
  (and (or (empty? include) (some (set include) (tags-of v)))
       (not-any? (set exclude) (tags-of v))
       (or (empty? var) (some #{(string/replace-first (id-of v) "::" "/")} var))))

(defn- tests-of
  "In their written order. A `test-ns-hook` decides by itself what runs, so it stands for them all."
  [request namespace]
  (let [interns (some-> (find-ns (symbol namespace)) ns-interns)]
    (if-let [hook (get interns 'test-ns-hook)]
      [hook]
      (->> (vals interns)
           (filter #(and (:test (meta %)) (in-focus? (:focus request) %)))
           (sort-by (comp (juxt :line :name) meta))))))

(defn- observe
  "Calls `f` and gives the failure that clojure.test counted meanwhile, if any. Its own `report` still words
  each one, so that what libraries have added to it keeps working."
  [file kind f]
  (let [text (java.io.StringWriter.)
        first-fault (atom nil)
        report test/report
        counters (ref test/*initial-report-counters*)]
    (binding [test/*test-out* text
              test/*report-counters* counters]
      (try
        (f (fn [event]
             (when (#{:fail :error} (:type event)) (compare-and-set! first-fault nil event))
             (if (and (= :error (:type event)) (instance? Throwable (:actual event)))
               (do (test/inc-report-counter :error)
                   (.write text (str (test/testing-contexts-str) "\n" (channel/explain (:actual event)) "\n")))
               (report event))))
        (catch Throwable error
          (test/inc-report-counter :error)
          (.write text (str "\n" (channel/explain error))))))
    (let [{:keys [fail error]} @counters
          {in :file :keys [line]} @first-fault]
      (when (or (pos? fail) (pos? error))
        {:status :failed
         :kind (or kind (if (pos? error) :error :assertion))
         :message (string/trim (str text))
         :location (when (and (string? in) (integer? line) (pos? line) (string/ends-with? (str "/" file) (str "/" in)))
                     {:file file :line line})}))))

(defn- reporting
  "Has `f` report to the observer. While a namespace loads, `report` must stay the multimethod that it is."
  [f]
  (fn [report] (binding [test/report report] (f))))

(defn- load-failure [file namespace]
  (observe file :error (fn [_] (require (symbol namespace)))))

(defn- fixture [namespace kind]
  (test/join-fixtures (kind (meta (find-ns (symbol namespace))))))

(defn- run-test [channel file namespace v]
  (let [ran (atom false)
        body #(do (reset! ran true) (test/test-var v))
        hook? (= 'test-ns-hook (:name (meta v)))]
    (channel/tell channel {:type :start :id (id-of v)})
    (let [failure (observe file nil (reporting (if hook? v #((fixture namespace ::test/each-fixtures) body))))]
      (channel/end channel (id-of v) (or failure {:status (if (or hook? @ran) :passed :skipped)}))
      failure)))

(defn- run-namespace
  "Says whether anything failed."
  [channel {:keys [skip fail-fast] :as request} {:keys [namespace file wanted]}]
  (channel/tell channel {:type :enter :id namespace})
  (let [failed (atom false)
        failure (or (load-failure file namespace)
                    (let [all (tests-of request namespace)
                          asked (if (some #{namespace} wanted) all (keep (zipmap (map id-of all) all) wanted))
                          pending (atom (remove (comp skip id-of) asked))
                          run-all #(while (and (seq @pending) (not (and fail-fast @failed)))
                                     (let [v (first @pending)]
                                       (swap! pending rest)
                                       (when (run-test channel file namespace v) (reset! failed true))))
                          hooked? (= 'test-ns-hook (:name (meta (first all))))
                          once (if hooked? #(%) (fixture namespace ::test/once-fixtures))
                          failure (when (seq @pending) (observe file :setup (fn [_] (once run-all))))]
                      (when-not (or failure @failed)
                        (doseq [v @pending] (channel/end channel (id-of v) {:status :skipped})))
                      failure))]
    (when failure (channel/end channel namespace failure))
    (when-not (and fail-fast @failed) (channel/tell channel {:type :leave :id namespace}))
    (or failure @failed)))

(defn- call-hook
  "Calls a `:setup-fn` or `:teardown-fn`, and gives its failure."
  [role function project]
  (when function
    (try
      (if-let [f (channel/required (symbol function))]
        (do (f project) nil)
        (channel/failure :setup (str role " " function " was not found")))
      (catch Throwable error
        (channel/failure :setup (str role " " function " failed: " (channel/explain error)))))))

(defn- run [channel {:keys [project setup-fn teardown-fn fail-fast] :as request}]
  (channel/tell channel {:type :wait})
  (if-let [failure (call-hook ":setup-fn" setup-fn project)]
    (channel/end channel "" failure)
    (let [teardown (delay (call-hook ":teardown-fn" teardown-fn project))
          ;; A signal, a timeout or a test that exits must not leave the project set up.
          on-exit (Thread. ^Runnable (bound-fn [] @teardown))]
      (.addShutdownHook (Runtime/getRuntime) on-exit)
      (some #(and (run-namespace channel request %) fail-fast) (:namespaces request))
      (channel/tell channel {:type :wait})
      (some->> @teardown (channel/end channel ""))
      (.removeShutdownHook (Runtime/getRuntime) on-exit))))

(defn- list-tests [channel request]
  (doseq [{:keys [namespace file]} (:namespaces request)]
    (channel/tell channel {:type :enter :id namespace})
    (if-let [failure (load-failure file namespace)]
      (channel/end channel namespace failure)
      (doseq [v (tests-of request namespace)]
        (channel/tell channel {:type :test :id (id-of v) :file file :tags (tags-of v)})))
    (channel/tell channel {:type :leave :id namespace})))

(defn answer
  "`text` is a request in EDN."
  [channel text]
  (let [request (read-string text)]
    (clojure.main/with-bindings
      ;; What a test evaluates lands here, as it does under `clojure -m`.
      (in-ns 'user)
      (refer 'clojure.core)
      (case (:type request)
        :list (list-tests channel request)
        :run (run channel request)
        :delegate ((channel/required 'muster.polylith/run) channel request)))))
