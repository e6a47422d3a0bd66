(ns muster.polylith
  "Calls a runner that `:create-test-runner` names, through Polylith's own protocols. This JVM has the
  classpath of the `:poly` alias."
  (:require [muster.channel :as channel]
            [muster.loader :as loader]))

(def ^:private contract "polylith.clj.core.test-runner-contract.interface")

(defn- find-var-named [qualified advice]
  (or (try (requiring-resolve qualified)
           (catch java.io.FileNotFoundException _ nil))
      (throw (ex-info (str qualified " is not on the classpath of the :poly alias in deps.edn; " advice)
                      {::told true}))))

(defn- protocol [name]
  (find-var-named (symbol contract name) "add polylith/clj-poly to it"))

(defn- evaluator
  "Evaluates a form in the project. What can be printed comes back as this side's data."
  [class-loader]
  (fn [form]
    (let [source (str "(clojure.main/with-bindings (eval (quote " (pr-str form) ")))")
          result (loader/call @class-loader "clojure.core/load-string" source)]
      (if (some-> result class .getClassLoader)
        (try (read-string (loader/call @class-loader "clojure.core/pr-str" result))
             (catch RuntimeException _ result))
        result))))

(defn- run-in-process [runner {:keys [setup-fn teardown-fn eval-in-project project] :as options}]
  (let [call (fn [role function]
               (try (when function
                      (eval-in-project `(do ((or (requiring-resolve '~function) (throw (Exception. "it was not found")))
                                             ~(:name project))
                                            nil)))
                    (catch Throwable error
                      (throw (ex-info (str role " " function " failed") {::kind :setup} error)))))
        teardown (delay (call ":teardown-fn" teardown-fn))]
    (call ":setup-fn" setup-fn)
    (.addShutdownHook (Runtime/getRuntime) (Thread. ^Runnable #(try @teardown (catch Throwable _))))
    (try ((protocol "run-tests") runner options)
         (catch Throwable error
           (try @teardown (catch Throwable also (println (channel/explain also))))
           (throw error)))
    @teardown))

(defn- delegate [{:keys [constructor all-paths] given :options}]
  (let [runner ((find-var-named constructor "add its library to the alias's :extra-deps") given)
        _ (when-not (satisfies? @(protocol "TestRunner") runner)
            (throw (ex-info (str constructor " did not return a TestRunner") {::told true})))
        external (resolve (symbol contract "ExternalTestRunner"))
        process-ns (when (and external (satisfies? @external runner))
                     ((protocol "external-process-namespace") runner))
        class-loader (delay (doto (loader/isolated all-paths) (loader/call "clojure.core/load" "/clojure/main")))
        options (delay (merge given
                              (select-keys (:test-settings given) [:setup-fn :teardown-fn])
                              {:all-paths all-paths}
                              (if process-ns
                                {:process-ns process-ns}
                                {:class-loader @class-loader :eval-in-project (evaluator class-loader)})))]
    (if (and ((protocol "test-sources-present?") runner) ((protocol "tests-present?") runner @options))
      (do (println "Running tests with" ((protocol "test-runner-name") runner))
          (if process-ns ((protocol "run-tests") runner @options) (run-in-process runner @options))
          {:status :passed})
      {:status :skipped :message "the runner found no tests"})))

(defn run [channel {:keys [constructor] :as request}]
  (channel/tell channel {:type :start :id (str constructor)})
  (channel/end channel (str constructor)
               (try (delegate request)
                    (catch Throwable error
                      (if (::told (ex-data error))
                        (channel/failure :setup (.getMessage error))
                        (channel/failure (::kind (ex-data error) :error) error))))))
